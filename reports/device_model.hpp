#pragma once

#include <string_view>

namespace nnbench {

/// Whether two device names stand for one model of card, whichever API or driver gave each.
bool is_same_model(std::string_view first, std::string_view second);

}  // namespace nnbench
