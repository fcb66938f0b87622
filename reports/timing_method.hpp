#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "harness/core/names.hpp"
#include "harness/core/profile.hpp"

namespace nnbench {

/// In the order of TimingMethod.
inline constexpr std::array<std::string_view, 4> timing_method_names{"queued", "graph", "eager",
                                                                     "host clock"};

inline std::string_view to_string(TimingMethod method) {
    return timing_method_names.at(std::to_underlying(method));
}

inline TimingMethod parse_timing_method(std::string_view text) {
    return static_cast<TimingMethod>(choose("timing method", text, timing_method_names));
}

}  // namespace nnbench
