#include "harness/run/demands.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace nnbench {
namespace {

Demand demand_for(std::string source, auto&& kernels) {
    Demand demand{std::move(source)};
    // Kernels for different operations may share a name.
    for (const Kernel& kernel : kernels)
        demand.kernels.push_back(kernel.operations.front() + '/' + kernel.name);
    return demand;
}

bool may_select_any_case(const Filter& filter, const Kernel& kernel) {
    const std::string any_case = fmt::format("{0}/{1}/{1}", kernel.operations.front(), Filter::any_word);
    return (filter.may_select(any_case, kernel.name) ||
            filter.may_select(any_case + '/' + Filter::any_word, kernel.name)) &&
           Filter{.exclude = filter.exclude}.selects(any_case, kernel.name);
}

bool is_left_out(const Kernel& kernel, const RunRequest& request, std::span<const SelectedCase> cases) {
    if (const auto only = request.selection.dtype; only && !std::ranges::contains(kernel.dtypes, *only))
        return true;
    bool has_cases = false;
    for (const auto& [problem, origin] : cases) {
        if (problem.operation->name() != kernel.operations.front() ||
            !std::ranges::contains(kernel.dtypes, problem.dtype))
            continue;
        if (request.filter.selects(problem.id(), kernel.name)) return false;
        has_cases = true;
    }
    return has_cases || !may_select_any_case(request.filter, kernel);
}

}  // namespace

std::vector<Demand> demands_of(std::span<const KernelFile> files, const RunRequest& request,
                               std::span<const SelectedCase> cases) {
    std::vector<Demand> demands;
    for (const auto& [path, functions] : files) {
        const std::size_t before = demands.size();
        for (const Tunings& tunings : functions) {
            if (functions.size() == 1 || std::ranges::all_of(tunings, [&](const Kernel& each) {
                    return is_left_out(each, request, cases);
                }))
                continue;
            const Kernel& first = tunings.front();
            demands.push_back(demand_for(
                fmt::format("{} ({} of {})", path.string(), first.name, first.operations.front()), tunings));
        }
        if (demands.size() == before) demands.push_back(demand_for(path, functions | std::views::join));
    }
    return demands;
}

}  // namespace nnbench
