#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace nnbench {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);

/// The position of `text` among `names`, in any letter case. Throws RequestError that names `what`
/// and lists the choices.
std::size_t choose(std::string_view what, std::string_view text, std::span<const std::string_view> names);

}  // namespace nnbench
