#include "harness/user/user_kernel.hpp"

#include <algorithm>
#include <limits>
#include <memory>

#include <fmt/ranges.h>

#include "harness/core/operation.hpp"
#include "harness/user/when.hpp"

namespace nnbench {
namespace {

Scope::Values visible_values(const Case& problem, const DeviceInfo& device, const Tuning& tuning) {
    Scope::Values values = problem.values;
    values.insert({{"layout_last", problem.layout == Layout::last},
                   {"element_bytes", size_of(problem.dtype)},
                   {"subgroup_size", device.subgroup_size},
                   {"compute_units", device.compute_units},
                   {"max_workgroup_size", device.max_workgroup_size},
                   {"max_shared_bytes", device.shared_memory_bytes}});
    for (const TuneValue& value : tuning) {
        if (values.contains(value.name.text)) refuse(value.name.origin, "expressions already have that name");
        if (value.number) values[value.name.text] = *value.number;
    }
    return values;
}

/// An opt-in key that the case sets, and that is none of the words that the kernel reads.
const Key* unread_key(const Case& problem, const std::vector<std::string>& words) {
    for (const Key& key : problem.operation->keys()) {
        if (key.is_opt_in && problem.parameters.find(key.name)->second != key.default_value &&
            !std::ranges::contains(words, key.name))
            return &key;
    }
    return nullptr;
}

}  // namespace

UserKernel::UserKernel(ManifestFile file) : file_(std::move(file)) {
    for (const LaunchSettings& settings : file_.launches) vulkan_.read(settings.source);
}

Scope UserKernel::scope_of(const Tuning& tuning, const Case& problem, const DeviceInfo& device) const {
    return scope_of(tuning, problem, device, view_scope_of(tuning, problem, device));
}

Scope UserKernel::scope_of(const Tuning& tuning, const Case& problem, const DeviceInfo& device,
                           ViewScope viewed) const {
    return {with_tensor_values(visible_values(problem, device, tuning), problem, viewed), problem.id()};
}

ViewScope UserKernel::view_scope_of(const Tuning& tuning, const Case& problem,
                                    const DeviceInfo& device) const {
    for (const ViewScope viewed : all_view_scopes) {
        if (file_.when && TensorSettings::leaves_a_view(problem, viewed) &&
            scope_of(tuning, problem, device, viewed).real(*file_.when) != 0)
            return viewed;
    }
    return ViewScope::all;
}

Planned UserKernel::plan(const Tuning& tuning, const Case& problem, const DeviceInfo& device) {
    if (!lists(problem.layout))
        return unsupported(
            fmt::format("its manifest does not list the layout {}", to_string(problem.layout)));
    if (const Key* key = unread_key(problem, file_.words))
        return unsupported(fmt::format("does not read the key {}", key->name));
    const ViewScope viewed = view_scope_of(tuning, problem, device);
    const Scope scope = scope_of(tuning, problem, device, viewed);
    if (file_.when && scope.real(*file_.when) == 0)
        return unsupported(fmt::format("needs {}", file_.when->text));

    Plan plan{.workspace_bytes = file_.workspace ? scope.whole(*file_.workspace, 0) : 0,
              .promise = file_.promise,
              .placements = file_.tensors.placements(problem, viewed),
              .omits = file_.omits,
              .view_limits = view_limits_of(viewed)};
    const CaseContext context{file_, tuning, problem, scope, device};
    try {
        for (const LaunchSettings& settings : file_.launches) {
            if (settings.is_call) {
                plan.steps.emplace_back(calls_.make(settings, context));
                continue;
            }
            Launch launch = settings.source.api() == Api::vulkan ? vulkan_.make(settings, context)
                                                                 : hip_.make(settings, context);
            launch.grid = evaluate_axes(settings.grid, scope);
            plan.steps.emplace_back(std::move(launch));
        }
    } catch (const ScalarOverflow& overflow) {
        if (problem.largest_tensor() > std::numeric_limits<std::int32_t>::max())
            return unsupported(overflow.what());
        throw RequestError(fmt::format("{} for {}", overflow.what(), problem.id()));
    }
    return plan;
}

ShapeRules UserKernel::rules(const Tuning& tuning) const {
    const auto terms = std::make_shared<WhenTerms>(file_.when ? file_.when->text : "1");
    ShapeRules rules{.numbers = terms->numbers()};
    for (const TuneValue& value : tuning) {
        if (value.number && file_.when && file_.when->text.contains(value.name.text))
            rules.numbers.push_back(*value.number);
    }
    // Every tensor's value has an underscore in its name, and they are too many to make for nothing.
    const bool may_name_tensors = file_.when && file_.when->text.contains('_');
    rules.count_broken = [this, terms, may_name_tensors, &tuning](const Case& problem,
                                                                  const DeviceInfo& device) {
        Scope::Values values = visible_values(problem, device, tuning);
        if (may_name_tensors) values = with_tensor_values(std::move(values), problem, ViewScope::all);
        return terms->count_false(values) + (lists(problem.dtype) ? 0 : 1) + (lists(problem.layout) ? 0 : 1) +
               (unread_key(problem, file_.words) != nullptr ? 1 : 0);
    };
    return rules;
}

Scope::Values UserKernel::with_tensor_values(Scope::Values values, const Case& problem,
                                             ViewScope viewed) const {
    values.merge(file_.tensors.values(problem, viewed));
    return values;
}

bool UserKernel::lists(DType dtype) const {
    return std::ranges::contains(file_.dtypes, dtype);
}

bool UserKernel::lists(Layout layout) const {
    return layout == Layout::none || file_.layouts.empty() || std::ranges::contains(file_.layouts, layout);
}

Kernel kernel_of(const std::shared_ptr<UserKernel>& shared, const Tuning& tuning, Api api) {
    const ManifestFile& file = shared->file();
    std::string name = "user." + file.name;
    for (const TuneValue& value : tuning) name += fmt::format(".{}={}", value.name.text, value.text);
    return {
        .name = std::move(name),
        .operations = {file.operation},
        .api = api,
        .plan = [shared, &tuning](const Case& problem,
                                  const DeviceInfo& device) { return shared->plan(tuning, problem, device); },
        .rules = shared->rules(tuning),
        .dtypes = file.dtypes,
        .tensor_dtypes = file.tensors.dtypes(),
        .takes_views = file.tensors.takes_views};
}

}  // namespace nnbench
