#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/verify/prefill.hpp"

namespace nnbench {

/// A run that passed from NaN failed with `word` everywhere. This says which memory it reads before writing,
/// or nothing if the failure does not follow the prefill. `goes_wrong` runs the kernel again.
std::optional<std::string> find_stale_read(std::uint32_t word,
                                           const std::function<bool(Prefill)>& goes_wrong);

}  // namespace nnbench
