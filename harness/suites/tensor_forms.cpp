#include "harness/suites/tensor_forms.hpp"

#include <algorithm>
#include <set>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

Case with_form(const Case& problem, TensorForm form) {
    Case formed = make_case(*problem.operation, problem.parameters, problem.dtype, problem.layout,
                            problem.name, std::move(form));
    formed.models = problem.models;
    formed.hazard = problem.hazard;
    formed.stands_in_for = problem.stands_in_for;
    return formed;
}

/// A stride is wrong or right on a small case as on a large one.
bool is_cheap_as(const Case& problem, View view) {
    constexpr Index most_elements = Index{1} << 21;
    return problem.flops <= 0x1p28 && std::ranges::all_of(problem.tensors, [&](const TensorSpec& spec) {
               return spec.elements() <= most_elements / 8 &&
                      place(spec, view, {}, gap_of(spec, problem.tensors)).extent(spec.shape) <=
                          most_elements;
           });
}

}  // namespace

Case with_tensor_dtypes(Case problem, const Kernel& kernel) {
    if (kernel.tensor_dtypes.empty() || !std::ranges::contains(kernel.dtypes, problem.dtype)) return problem;
    return with_form(problem, {kernel.tensor_dtypes, problem.form.view});
}

std::vector<Case> forms_for(const Case& problem, const Kernel& kernel, bool with_views) {
    std::vector<Case> forms{with_tensor_dtypes(problem, kernel)};
    if (!with_views || !kernel.takes_views || !std::ranges::contains(kernel.dtypes, problem.dtype))
        return forms;
    // By the id, so that a case has the same view under every filter and on every device.
    const View view = all_views.at(Noise(0).stream(problem.id()).integer(0, 1, std::ssize(all_views) - 1));
    if (is_cheap_as(problem, view)) forms.push_back(with_form(problem, {forms.front().form.dtypes, view}));
    return forms;
}

void add_tensor_forms(std::vector<SelectedCase>& cases, const Registry& registry) {
    std::vector<const Kernel*> kernels;
    for (const Kernel& kernel : registry.kernels) {
        for (const Kernel* each : {&kernel, kernel.earlier_form.get()}) {
            if (each != nullptr && (each->takes_views || !each->tensor_dtypes.empty()))
                kernels.push_back(each);
        }
    }
    if (kernels.empty()) return;
    std::set<std::string> ids;
    for (const SelectedCase& each : cases) ids.insert(each.problem.id());
    for (const SelectedCase& each : std::exchange(cases, {})) {
        cases.push_back(each);
        // A case that names its own view or dtypes is taken at its word.
        if (!each.problem.form.dtypes.empty()) continue;
        const bool with_views = !each.problem.hazard.empty() && each.problem.form.view == View::dense;
        for (const Kernel* kernel : kernels) {
            if (!std::ranges::contains(kernel->operations, each.problem.operation->name())) continue;
            for (Case& formed : forms_for(each.problem, *kernel, with_views)) {
                if (ids.insert(formed.id()).second) cases.push_back({std::move(formed), each.origin});
            }
        }
    }
}

TensorForm take_tensor_form(Parameters& cells) {
    constexpr std::string_view prefix = "dtype.";
    TensorForm form;
    std::erase_if(cells, [&](const auto& cell) {
        const auto& [key, value] = cell;
        if (key != "view" && !key.starts_with(prefix)) return false;
        if (value.empty()) return true;
        if (key == "view") {
            form.view = choose_value("view", value, all_views);
        } else {
            form.dtypes[key.substr(prefix.size())] = parse_tensor_dtype(value);
        }
        return true;
    });
    return form;
}

}  // namespace nnbench
