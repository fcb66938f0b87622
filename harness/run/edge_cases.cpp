#include "harness/run/edge_cases.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include <fmt/format.h>

#include "harness/core/parallel.hpp"
#include "harness/suites/edge/fitting.hpp"
#include "harness/suites/tensor_forms.hpp"

namespace nnbench {
namespace {

struct SuiteKey {
    const Operation* operation = nullptr;
    Resolution resolution = Resolution::coarse;
    DType featured = DType::f16;

    auto operator<=>(const SuiteKey&) const = default;
};

struct FittingTask {
    const Kernel* kernel = nullptr;
    SuiteKey suite;
    std::vector<DType> dtypes;  ///< Of the cases that it contributes.
    FittedCases fitted;
};

/// A suite has one dtype of each size, so a kernel gets one for each that it takes of the smallest size.
std::vector<FittingTask> tasks_for(const Kernel& kernel, const Operation& operation,
                                   std::optional<DType> only) {
    constexpr DType usual = default_dtypes.front();
    std::vector<DType> featured;
    for (const DType dtype : all_dtypes) {
        const bool is_asked_for = dtype == usual || dtype == only || !kernel.is_builtin;
        if (size_of(dtype) == size_of(usual) && is_asked_for && std::ranges::contains(kernel.dtypes, dtype))
            featured.push_back(dtype);
    }
    if (featured.empty()) featured.push_back(usual);
    std::vector<FittingTask> tasks;
    for (const DType dtype : featured) {
        FittingTask task{&kernel,
                         {&operation, kernel.is_builtin ? Resolution::coarse : Resolution::fine, dtype}};
        for (const DType other : all_dtypes) {
            const bool is_its_own =
                std::ranges::contains(featured, other) ? other == dtype : dtype == featured.front();
            if (is_its_own && other == only.value_or(other)) task.dtypes.push_back(other);
        }
        if (!task.dtypes.empty()) tasks.push_back(std::move(task));
    }
    return tasks;
}

/// Most filters rule a kernel out whatever its cases turn out to be, which saves their search.
bool may_select_fitted(const Filter& filter, const FittingTask& task) {
    const Kernel& kernel = *task.kernel;
    const Operation& operation = *task.suite.operation;
    if (kernel.takes_views || !kernel.tensor_dtypes.empty()) return true;
    for (const DType dtype : task.dtypes) {
        for (const Layout layout : {Layout::none, Layout::first, Layout::last}) {
            if (operation.has_layouts() == (layout == Layout::none)) continue;
            const Case unnamed{.operation = &operation,
                               .name = fmt::format("{}@{}", Filter::any_word, Filter::any_text),
                               .dtype = dtype,
                               .layout = layout};
            if (filter.may_select(unnamed.id(), kernel.name)) return true;
        }
    }
    return false;
}

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
    parallel_for(static_cast<Index>(count), 1, [&](Index index, Index /*end*/) { work(index); });
}

}  // namespace

bool EdgeCases::is_for(const std::string& case_id, const Kernel& kernel) const {
    const auto found = kernels.find(case_id);
    return found != kernels.end() && std::ranges::contains(found->second, &kernel);
}

EdgeCases fitted_edge_cases(const Device& device, std::span<const Operation* const> operations,
                            const CaseSelection& selection, const Filter& filter, const Registry& registry) {
    std::vector<FittingTask> tasks;
    std::map<SuiteKey, std::unique_ptr<EdgeSuite>> suites;
    for (const Operation* operation : operations) {
        if (operation->shape_space() == nullptr) continue;
        for (const Kernel* kernel : registry.kernels_for(*operation)) {
            // A peer searches for a plan on each shape, and its faults are not ours to find.
            if (kernel->is_peer || device.adapter(kernel->api) == nullptr) continue;
            for (FittingTask& task : tasks_for(*kernel, *operation, selection.dtype)) {
                if (!may_select_fitted(filter, task)) continue;
                suites.try_emplace(task.suite);
                tasks.push_back(std::move(task));
            }
        }
    }
    run_in_parallel(suites.size(), [&](std::size_t index) {
        auto& [key, suite] = *std::next(suites.begin(), static_cast<Index>(index));
        suite = std::make_unique<EdgeSuite>(*key.operation, registry, key.resolution, selection.seed,
                                            key.featured);
    });
    run_in_parallel(tasks.size(), [&](std::size_t index) {
        FittingTask& task = tasks[index];
        task.fitted =
            fit_edge_suite(*suites.at(task.suite), *task.kernel, device.adapter(task.kernel->api)->info);
    });

    EdgeCases edge;
    for (auto& [kernel, suite, dtypes, fitted] : tasks) {
        bool is_selected = fitted.cases.empty();
        std::vector<Case> formed;
        for (const Case& problem : fitted.cases)
            std::ranges::move(forms_for(problem, *kernel, true), std::back_inserter(formed));
        for (Case& problem : formed) {
            const std::string id = problem.id();
            if (!std::ranges::contains(dtypes, problem.dtype) || !filter.selects(id, kernel->name)) continue;
            if (!edge.kernels.contains(id)) edge.cases.push_back(std::move(problem));
            edge.kernels[id].push_back(kernel);
            is_selected = true;
        }
        // The suites of one kernel differ only in a dtype's name, and so leave the same hazards.
        const bool is_reported = std::ranges::any_of(edge.untried, [&](const UntriedHazards& each) {
            return each.kernel == kernel->name && each.operation == suite.operation->name();
        });
        if (is_selected && !is_reported && !fitted.untried.empty())
            edge.untried.push_back({kernel->name, device.name, std::string(suite.operation->name()),
                                    std::move(fitted.untried), !kernel->is_builtin});
    }
    return edge;
}

}  // namespace nnbench
