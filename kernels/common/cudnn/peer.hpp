#pragma once

#include "harness/core/backend.hpp"
#include "harness/core/case.hpp"

namespace nnbench::cudnn {

/// What the module exports for each family: it sets `planned` to the fastest engine that it finds on the
/// device, among those that keep `precision`.
using Entry = void(const Case& problem, Precision precision, Backend& backend, Planned& planned);

/// A plan whose search calls the module's entry of this name.
Planned plan_search(const char* entry, Precision precision, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::cudnn
