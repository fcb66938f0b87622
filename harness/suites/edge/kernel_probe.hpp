#pragma once

#include <set>

#include "harness/suites/edge/edge_suite.hpp"

namespace nnbench {

/// Puts a search's questions to one kernel on one device.
class KernelProbe {
public:
    KernelProbe(const EdgeSuite& suite, const Kernel& kernel, const DeviceInfo& device)
        : suite_(suite), kernel_(kernel), device_(device) {}

    /// By the kernel's rules if it has them, which is quick but blind to the device's limits.
    [[nodiscard]] int count_broken(const Point& point);

    /// Nothing if the kernel or the device does not take the point. A manifest's expressions need not make
    /// sense for a case that nobody asked for, so an error is a refusal too. If the kernel gives nothing but
    /// errors, one is thrown.
    std::optional<Plan> plan(const Point& point);

    /// `ShapeSpace::cost`, with what the plan adds: idle workgroups and tiles, and programs that are not
    /// noted yet.
    [[nodiscard]] double cost(const Point& point, const Plan& plan) const;
    void note_programs(const Plan& plan);

private:
    const EdgeSuite& suite_;
    const Kernel& kernel_;
    const DeviceInfo& device_;
    std::set<Program> programs_;
    bool has_planned_ = false;
    int errors_ = 0;
};

}  // namespace nnbench
