#pragma once

#include "harness/backends/devices.hpp"

namespace nnbench {

/// Lets Api::host reach each CPU device. A machine that has none gets one.
void add_host_adapter(Machine& machine);

}  // namespace nnbench
