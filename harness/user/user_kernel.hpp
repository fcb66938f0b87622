#pragma once

#include <memory>

#include "harness/user/launches.hpp"

namespace nnbench {

/// What the kernels of one manifest share: its settings, its sources, and the code compiled so far.
class UserKernel {
public:
    explicit UserKernel(ManifestFile file);

    [[nodiscard]] const ManifestFile& file() const { return file_; }
    [[nodiscard]] Scope scope_of(const Tuning& tuning, const Case& problem, const DeviceInfo& device) const;
    Planned plan(const Tuning& tuning, const Case& problem, const DeviceInfo& device);
    /// They are valid for as long as this object is.
    [[nodiscard]] ShapeRules rules(const Tuning& tuning) const;

private:
    [[nodiscard]] Scope::Values with_tensor_values(Scope::Values values, const Case& problem,
                                                   ViewScope viewed) const;
    [[nodiscard]] Scope scope_of(const Tuning& tuning, const Case& problem, const DeviceInfo& device,
                                 ViewScope viewed) const;
    /// The first that `when` admits.
    [[nodiscard]] ViewScope view_scope_of(const Tuning& tuning, const Case& problem,
                                          const DeviceInfo& device) const;
    [[nodiscard]] bool lists(DType dtype) const;
    [[nodiscard]] bool lists(Layout layout) const;

    ManifestFile file_;
    VulkanLaunches vulkan_;
    HipLaunches hip_;
    HostCalls calls_;
};

/// `tuning` is one of the manifest's own.
Kernel kernel_of(const std::shared_ptr<UserKernel>& shared, const Tuning& tuning, Api api);

}  // namespace nnbench
