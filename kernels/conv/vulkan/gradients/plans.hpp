#pragma once

#include "kernels/conv/dgrad_as_forward.hpp"

namespace nnbench::conv::vulkan {

Planned plan_dgrad_direct(const Case& problem, const DeviceInfo& device);

/// The DgradCopies.
Launch pack_dgrad_filters(const DgradAsForward& form, DType dtype, const BufferRef& filters,
                          const DeviceInfo& device);
Launch interleave_phases(const DgradAsForward& form, DType dtype, const BufferRef& blocks,
                         const DeviceInfo& device);

Planned plan_wgrad_direct(const Case& problem, const DeviceInfo& device);
Planned plan_wgrad_igemm(const Case& problem, const DeviceInfo& device);
Planned plan_wgrad_coopmat(const Case& problem, const DeviceInfo& device);

}  // namespace nnbench::conv::vulkan
