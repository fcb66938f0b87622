#pragma once

#include <string_view>

namespace nnbench {

/// Throws RequestError if lists and objects nest deeper than a results file's. Call it before parsing:
/// the JSON library takes memory for every level, and recurses when it copies one.
void check_json_depth(std::string_view text);

}  // namespace nnbench
