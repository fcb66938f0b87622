#pragma once

#include <cstddef>
#include <vector>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

// Moves elements between a dense tensor and a placed one. `placed` is the address of the first element.
namespace nnbench {

void scatter(const std::byte* dense, std::byte* placed, const TensorSpec& spec, const Placement& placement);
void gather(const std::byte* placed, std::byte* dense, const TensorSpec& spec, const Placement& placement);
/// Sets every element to the one at `element`.
void broadcast(const std::byte* element, std::byte* placed, const TensorSpec& spec,
               const Placement& placement);

/// What the device must hold at `table` for the launches below: each axis's size and stride, fastest first.
std::vector<Index> axis_table(const TensorSpec& spec, const Placement& placement);

/// `scatter` and `broadcast` on the device, into the tensor's own buffer.
Launch scatter_launch(const BufferRef& dense, const TensorSpec& spec, const Placement& placement,
                      const BufferRef& table, const DeviceInfo& device);
Launch broadcast_launch(const BufferRef& element, const TensorSpec& spec, const Placement& placement,
                        const BufferRef& table, const DeviceInfo& device);

}  // namespace nnbench
