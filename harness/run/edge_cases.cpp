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

using SuiteKey = std::pair<const Operation*, Resolution>;

struct FittingTask {
    const Kernel* kernel = nullptr;
    SuiteKey suite;
    FittedCases fitted;
};

/// Most filters rule a kernel out whatever its cases turn out to be, which saves their search.
bool may_select_fitted(const Filter& filter, const Operation& operation, const Kernel& kernel) {
    if (kernel.takes_views || !kernel.tensor_dtypes.empty()) return true;
    for (const DType dtype : {DType::f16, DType::f32}) {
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
            if (kernel->is_peer || device.adapter(kernel->api) == nullptr ||
                !may_select_fitted(filter, *operation, *kernel))
                continue;
            tasks.push_back(
                {kernel, {operation, kernel->is_builtin ? Resolution::coarse : Resolution::fine}});
            suites.try_emplace(tasks.back().suite);
        }
    }
    run_in_parallel(suites.size(), [&](std::size_t index) {
        auto& [key, suite] = *std::next(suites.begin(), static_cast<Index>(index));
        suite = std::make_unique<EdgeSuite>(*key.first, registry, key.second, selection.seed);
    });
    run_in_parallel(tasks.size(), [&](std::size_t index) {
        FittingTask& task = tasks[index];
        task.fitted =
            fit_edge_suite(*suites.at(task.suite), *task.kernel, device.adapter(task.kernel->api)->info);
    });

    EdgeCases edge;
    for (auto& [kernel, suite, fitted] : tasks) {
        bool is_selected = fitted.cases.empty();
        std::vector<Case> formed;
        for (const Case& problem : fitted.cases)
            std::ranges::move(forms_for(problem, *kernel, true), std::back_inserter(formed));
        for (Case& problem : formed) {
            const std::string id = problem.id();
            if (problem.dtype != selection.dtype.value_or(problem.dtype) || !filter.selects(id, kernel->name))
                continue;
            if (!edge.kernels.contains(id)) edge.cases.push_back(std::move(problem));
            edge.kernels[id].push_back(kernel);
            is_selected = true;
        }
        if (is_selected && !fitted.untried.empty())
            edge.untried.push_back({kernel->name, device.name, std::string(suite.first->name()),
                                    std::move(fitted.untried), !kernel->is_builtin});
    }
    return edge;
}

}  // namespace nnbench
