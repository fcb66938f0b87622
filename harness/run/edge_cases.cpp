#include "harness/run/edge_cases.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include <fmt/format.h>

#include "harness/core/error.hpp"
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
    const Kernel* owner = kernel;  ///< The later kernel, if this is an earlier form.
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
            if (filter.may_select(unnamed.id(), task.owner->name)) return true;
        }
    }
    return false;
}

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
    parallel_for(static_cast<Index>(count), 1, [&](Index index, Index /*end*/) { work(index); });
}

/// Nothing if the operation has changed so that the record means no case, or the kernel has lost its form.
std::optional<Case> case_of(const CaseRecord& record, const Operation& operation, const Kernel& kernel) {
    try {
        Case dense = make_case(operation, record.parameters, record.dtype, record.layout, record.name);
        dense.hazard = record.hazard;
        dense.stands_in_for = record.stands_in_for;
        for (Case& formed : forms_for(dense, kernel, true))
            if (formed.id() == record.id) return std::move(formed);
        return std::nullopt;
    } catch (const RequestError&) {
        return std::nullopt;
    }
}

/// A suite that is fitted to a kernel never shows what the kernel has stopped taking.
bool refuses(const Kernel& kernel, const Case& problem, const Device& device) {
    const Adapter* adapter = device.adapter(kernel.api);
    return adapter != nullptr && !plan_within_limits(kernel, problem, adapter->info);
}

void add_case(EdgeCases& edge, Case problem, const Kernel& kernel) {
    const std::string id = problem.id();
    if (!edge.kernels.contains(id)) edge.cases.push_back(std::move(problem));
    edge.kernels[id].push_back(&kernel);
}

void add_refused_of_baseline(EdgeCases& edge, const Result& before, const Operation& operation,
                             const Device& device, const Registry& registry) {
    const auto kernels = registry.kernels_for(operation);
    const auto kernel = std::ranges::find(kernels, before.kernel, &Kernel::name);
    if (kernel == kernels.end() || edge.is_for(before.problem.id, **kernel)) return;
    if (auto problem = case_of(before.problem, operation, **kernel);
        problem && refuses(**kernel, *problem, device))
        add_case(edge, *std::move(problem), **kernel);
}

}  // namespace

bool EdgeCases::is_for(const std::string& case_id, const Kernel& kernel) const {
    const auto found = kernels.find(case_id);
    return found != kernels.end() && std::ranges::contains(found->second, &kernel);
}

EdgeCases fitted_edge_cases(const Device& device, std::span<const Operation* const> operations,
                            const CaseSelection& selection, const Filter& filter, const Registry& registry,
                            std::span<const Result> baseline) {
    std::vector<FittingTask> tasks;
    std::map<SuiteKey, std::unique_ptr<EdgeSuite>> suites;
    for (const Operation* operation : operations) {
        if (operation->shape_space() == nullptr) continue;
        for (const Kernel* owner : registry.kernels_for(*operation)) {
            for (const Kernel* kernel : {owner, owner->earlier_form.get()}) {
                // A peer searches for a plan on each shape, and its faults are not ours to find.
                if (kernel == nullptr || kernel->is_peer || device.adapter(kernel->api) == nullptr) continue;
                for (FittingTask& task : tasks_for(*kernel, *operation, selection.dtype)) {
                    task.owner = owner;
                    if (!may_select_fitted(filter, task)) continue;
                    suites.try_emplace(task.suite);
                    tasks.push_back(std::move(task));
                }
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
    for (auto& [kernel, suite, dtypes, fitted, owner] : tasks) {
        bool is_selected = fitted.cases.empty();
        std::vector<Case> formed;
        for (const Case& problem : fitted.cases)
            std::ranges::move(forms_for(problem, *kernel, true), std::back_inserter(formed));
        for (Case& problem : formed) {
            if (!std::ranges::contains(dtypes, problem.dtype) || !filter.selects(problem.id(), owner->name))
                continue;
            if (kernel == owner || refuses(*owner, problem, device))
                add_case(edge, std::move(problem), *owner);
            is_selected = true;
        }
        if (kernel != owner) continue;
        // The suites of one kernel differ only in a dtype's name, and so leave the same hazards.
        const bool is_reported = std::ranges::any_of(edge.untried, [&](const UntriedHazards& each) {
            return each.kernel == kernel->name && each.operation == suite.operation->name();
        });
        if (is_selected && !is_reported && !fitted.untried.empty())
            edge.untried.push_back({kernel->name, device.name, std::string(suite.operation->name()),
                                    std::move(fitted.untried), !kernel->is_builtin});
    }
    for (const Result& before : baseline) {
        const CaseRecord& record = before.problem;
        const auto operation = std::ranges::find(operations, record.operation, &Operation::name);
        if (before.verdict == Verdict::pass && !record.stands_in_for.empty() &&
            operation != operations.end() && selection.dtype.value_or(record.dtype) == record.dtype &&
            filter.selects(record.id, before.kernel))
            add_refused_of_baseline(edge, before, **operation, device, registry);
    }
    return edge;
}

}  // namespace nnbench
