#include "harness/suites/edge/kernel_probe.hpp"

#include "harness/core/error.hpp"
#include "harness/suites/tensor_forms.hpp"

namespace nnbench {

int KernelProbe::count_broken(const Point& point) {
    if (!kernel_.rules.count_broken) return plan(point) ? 0 : 1;
    constexpr int invalid = 100;
    const auto problem = suite_.case_at(point);
    return problem ? kernel_.rules.count_broken(with_tensor_dtypes(*problem, kernel_), device_) : invalid;
}

std::optional<Plan> KernelProbe::plan(const Point& point) {
    const auto problem = suite_.case_at(point);
    if (!problem) return std::nullopt;
    try {
        Planned planned = plan_within_limits(kernel_, with_tensor_dtypes(*problem, kernel_), device_);
        if (!planned) return std::nullopt;
        has_planned_ = true;
        return *std::move(planned);
    } catch (const RequestError&) {
        constexpr int patience = 8;
        if (++errors_ > patience && !has_planned_) throw;
        return std::nullopt;
    }
}

double KernelProbe::cost(const Point& point, const Plan& plan) const {
    constexpr double workgroup_seconds = 4e-5;
    // The coarse budget is small, and allows for the many cores that compile for a GPU.
    const double compile_seconds = suite_.resolution() == Resolution::fine ? 0.5 : device_.is_cpu ? 0.15 : 0;
    double seconds = suite_.space().cost(point);
    if (const auto reduction = suite_.space().tiled_reduction; reduction && device_.is_cpu) {
        // However few the outputs, a tile of some thousand runs the whole sum, and on one core.
        constexpr double tile_step_seconds = 1.5e-5;
        constexpr double shortest_that_matters = 16'384;
        const double length = suite_.space().quantities[*reduction].get(point);
        if (length > shortest_that_matters) seconds = std::max(seconds, tile_step_seconds * length);
    }
    double overhead = case_overhead_seconds;
    for (const Step& step : plan.steps) {
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        const auto workgroups = static_cast<double>(launch->grid[0] * launch->grid[1] * launch->grid[2]);
        if (device_.is_cpu) seconds = std::max(seconds, workgroup_seconds * workgroups);
        if (!programs_.contains(launch->program)) overhead += compile_seconds;
    }
    return seconds + overhead;
}

void KernelProbe::note_programs(const Plan& plan) {
    for (const Step& step : plan.steps) {
        if (const auto* launch = std::get_if<Launch>(&step)) programs_.insert(launch->program);
    }
}

}  // namespace nnbench
