#pragma once

#include <string>
#include <vector>

#include "harness/suites/edge/edge_suite.hpp"

namespace nnbench {

/// The cases that `edge` adds to its rows for one kernel. Each is named STEM@KEYS, so an id means one shape.
struct FittedCases {
    std::vector<Case> cases;
    /// The hazards, classes, pairs and variants that no case has. Empty if the kernel takes nothing here.
    std::vector<std::string> untried;
};

/// The answer depends on nothing but the arguments, so that a filter or a shard changes no id.
FittedCases fit_edge_suite(const EdgeSuite& suite, const Kernel& kernel, const DeviceInfo& device);

}  // namespace nnbench
