#pragma once

#include "harness/suites/edge/kernel_probe.hpp"

namespace nnbench {

/// A cheap point with ragged sizes for which the kernel still uses a variant that it uses on `example`.
Point ragged_point_with(const std::string& variant, Point example, const ShapeSpace& space,
                        KernelProbe& probe);

}  // namespace nnbench
