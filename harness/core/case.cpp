#include "harness/core/case.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/operation.hpp"

namespace nnbench {
namespace {

void apply_defaults(const Operation& operation, Parameters& parameters) {
    const auto keys = operation.keys();
    std::vector<std::string_view> names;
    for (const Key& key : keys) names.push_back(key.name);
    for (const auto& [name, value] : parameters) {
        if (!std::ranges::contains(names, name)) {
            throw RequestError(fmt::format("{} has no key '{}'; its keys are {}", operation.name(), name,
                                           fmt::join(names, ", ")));
        }
    }
    for (const Key& key : keys) {
        std::string& value = parameters[std::string(key.name)];
        if (value.empty()) value = key.default_value;
        if (value.empty())
            throw RequestError(fmt::format("{} needs a value for '{}'", operation.name(), key.name));
    }
}

/// Each key that is not at its default, in the operation's order, as KEY, `joint`, VALUE.
std::vector<std::string> settings(const Case& problem, std::string_view joint) {
    std::vector<std::string> parts;
    for (const Key& key : problem.operation->keys()) {
        const std::string& value = problem.parameters.find(key.name)->second;
        // beta1=0 must not read as beta10.
        const bool runs_together = joint.empty() && key.name.back() >= '0' && key.name.back() <= '9';
        if (value != key.default_value)
            parts.push_back(fmt::format("{}{}{}", key.name, runs_together ? "_" : joint, value));
    }
    return parts;
}

void check_kind(const TensorSpec& spec, DType dtype) {
    if (is_integer(dtype) != is_integer(spec.dtype) ||
        (dtype == DType::boolean) != (spec.dtype == DType::boolean)) {
        throw RequestError(fmt::format("{} is {}, and cannot be held as {}", spec.name, to_string(spec.dtype),
                                       to_string(dtype)));
    }
}

void apply_tensor_dtypes(Case& problem) {
    for (const auto& [name, dtype] : std::exchange(problem.form.dtypes, {})) {
        // A case list's columns come in lower case.
        const auto spec = std::ranges::find_if(
            problem.tensors, [&](const TensorSpec& each) { return lowercase(each.name) == lowercase(name); });
        if (spec != problem.tensors.end()) {
            check_kind(*spec, dtype);
            if (std::exchange(spec->dtype, dtype) != dtype) problem.form.dtypes.emplace(spec->name, dtype);
        } else if (!std::ranges::contains(problem.operation->optional_tensors(), name)) {
            throw RequestError(fmt::format("{} has no tensor '{}'", problem.operation->name(), name));
        }
    }
}

}  // namespace

std::string TensorForm::suffix() const {
    std::string text;
    for (const auto& [name, dtype] : dtypes) text += fmt::format("+{}-{}", name, to_string(dtype));
    return view == View::dense ? text : fmt::format("{}+{}", text, to_string(view));
}

std::string Case::id() const {
    const std::string start =
        fmt::format("{}/{}/{}{}", operation->name(), name, to_string(dtype), form.suffix());
    return layout == Layout::none ? start : fmt::format("{}/{}", start, to_string(layout));
}

std::string Case::specification() const {
    std::string text = fmt::format("{} {} dtype={}", operation->name(), fmt::join(settings(*this, "="), " "),
                                   to_string(dtype));
    if (layout != Layout::none) text += fmt::format(" layout={}", to_string(layout));
    for (const auto& [tensor_name, own] : form.dtypes)
        text += fmt::format(" dtype.{}={}", tensor_name, to_string(own));
    if (form.view != View::dense) text += fmt::format(" view={}", to_string(form.view));
    return text;
}

double Case::bytes() const {
    double total = 0;
    for (const TensorSpec& spec : tensors)
        total += static_cast<double>(spec.bytes()) * (spec.role == Role::state ? 2 : 1);
    return total;
}

double Case::value(std::string_view key) const {
    const auto found = values.find(key);
    if (found == values.end())
        throw std::out_of_range(fmt::format("{} has no value '{}'", operation->name(), key));
    return found->second;
}

bool Case::has_tensor(std::string_view tensor_name) const {
    return std::ranges::contains(tensors, tensor_name, &TensorSpec::name);
}

const TensorSpec& Case::tensor(std::string_view tensor_name) const {
    const auto found = std::ranges::find(tensors, tensor_name, &TensorSpec::name);
    if (found == tensors.end())
        throw std::out_of_range(fmt::format("{} has no tensor '{}'", id(), tensor_name));
    return *found;
}

Index Case::largest_tensor() const {
    Index largest = 0;
    for (const TensorSpec& spec : tensors) largest = std::max(largest, spec.elements());
    return largest;
}

Case make_case(const Operation& operation, Parameters parameters, DType dtype, Layout layout,
               std::string name, TensorForm form) {
    apply_defaults(operation, parameters);
    if (operation.has_layouts() && layout == Layout::none) {
        throw RequestError(fmt::format("{} needs a layout: first or last", operation.name()));
    }
    Case problem{.operation = &operation,
                 .name = std::move(name),
                 .parameters = std::move(parameters),
                 .dtype = dtype,
                 .layout = operation.has_layouts() ? layout : Layout::none,
                 .form = std::move(form)};
    operation.describe(problem);
    apply_tensor_dtypes(problem);
    // Counting the elements is what finds an overflow.
    static_cast<void>(problem.largest_tensor());
    if (problem.name.empty()) problem.name = fmt::to_string(fmt::join(settings(problem, ""), "-"));
    return problem;
}

bool is_sampled(const Case& problem) {
    return problem.flops > max_fully_checked_flops ||
           std::ranges::any_of(problem.tensors, [](const TensorSpec& spec) {
               return spec.is_written() && spec.elements() > max_fully_checked_elements;
           });
}

Tensors allocate_inputs(const Case& problem) {
    Tensors inputs;
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_read()) inputs.emplace(spec.name, HostTensor(spec));
    }
    return inputs;
}

}  // namespace nnbench
