#include "harness/user/tensor_settings.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/core/operation.hpp"

namespace nnbench {
namespace {

/// Nothing for an optional tensor that the sample lacks.
std::optional<TensorSpec> sample_of_tensor(const Operation& operation, const std::string& tensor) {
    Random random(Noise(0));
    const Case sample = make_case(operation, operation.random_parameters(random), DType::f32, Layout::first);
    if (sample.has_tensor(tensor)) return sample.tensor(tensor);
    std::vector<std::string> names = operation.optional_tensors();
    if (std::ranges::contains(names, tensor)) return std::nullopt;
    for (const TensorSpec& spec : sample.tensors) {
        if (!std::ranges::contains(names, spec.name)) names.push_back(spec.name);
    }
    throw RequestError(fmt::format("{} has no tensor '{}'; the choices are {}", operation.name(), tensor,
                                   fmt::join(names, ", ")));
}

/// Devices scatter in words of 16 bits, since Vulkan need not have smaller ones.
bool can_be_placed(const TensorSpec& spec) {
    return size_of(spec.dtype) >= 2;
}

bool is_within(ViewScope scope, const TensorSpec& spec) {
    const bool is_input = !spec.is_written() && (scope == ViewScope::inputs || spec.shape.size() > 1);
    return can_be_placed(spec) && (scope == ViewScope::all || scope == ViewScope::equal_gaps || is_input);
}

void check_axis_order(const TensorSpec& spec, const std::vector<int>& order) {
    if (!can_be_placed(spec))
        throw RequestError(fmt::format("{} is a mask, which is always dense", spec.name));
    if (std::ranges::is_permutation(order, std::views::iota(0, static_cast<int>(spec.shape.size())))) return;
    throw RequestError(fmt::format("the order {} must list each axis of {} once, from 0 to {}; they are {}",
                                   order, spec.name, spec.shape.size() - 1, fmt::join(spec.axes, ", ")));
}

}  // namespace

std::vector<std::string> view_limits_of(ViewScope scope) {
    switch (scope) {
        case ViewScope::all:
            return {};
        case ViewScope::equal_gaps:
            return {"equal gaps"};
        case ViewScope::inputs:
            return {"dense outputs"};
        case ViewScope::input_arrays:
            return {"dense outputs", "dense vectors"};
    }
    std::unreachable();
}

void TensorSettings::set_dtype(const Operation& operation, const std::string& tensor, DType dtype) {
    sample_of_tensor(operation, tensor);
    dtypes_[tensor] = dtype;
}

void TensorSettings::set_order(const Operation& operation, const std::string& tensor,
                               std::vector<int> order) {
    if (const auto spec = sample_of_tensor(operation, tensor)) check_axis_order(*spec, order);
    orders_[tensor] = std::move(order);
}

Placement TensorSettings::placement(const Case& problem, const TensorSpec& spec, ViewScope scope) const {
    const View view = is_within(scope, spec) ? problem.form.view : View::dense;
    const Index gap = scope == ViewScope::equal_gaps ? 0 : gap_of(spec, problem.tensors);
    const auto order = orders_.find(spec.name);
    if (order == orders_.end()) return place(spec, view, {}, gap);
    check_axis_order(spec, order->second);
    return place(spec, view, order->second, gap);
}

bool TensorSettings::leaves_a_view(const Case& problem, ViewScope scope) {
    return problem.form.view != View::dense &&
           std::ranges::any_of(problem.tensors,
                               [&](const TensorSpec& spec) { return is_within(scope, spec); });
}

Placements TensorSettings::placements(const Case& problem, ViewScope scope) const {
    Placements all;
    for (const TensorSpec& spec : problem.tensors) {
        if (Placement own = placement(problem, spec, scope); own != place(spec))
            all[spec.name] = std::move(own);
    }
    return all;
}

std::map<std::string, double, std::less<>> TensorSettings::values(const Case& problem,
                                                                  ViewScope scope) const {
    std::map<std::string, double, std::less<>> all;
    for (const std::string& name : problem.operation->optional_tensors()) {
        for (const char* suffix : {"_stride_0", "_offset", "_bytes"}) all[name + suffix] = 0;
    }
    for (const TensorSpec& spec : problem.tensors) {
        const Placement own = placement(problem, spec, scope);
        for (const auto [axis, stride] : std::views::enumerate(own.strides))
            all[fmt::format("{}_stride_{}", spec.name, axis)] = static_cast<double>(stride);
        all[spec.name + "_offset"] = static_cast<double>(own.offset);
        all[spec.name + "_bytes"] = static_cast<double>(own.extent(spec.shape) * size_of(spec.dtype));
    }
    return all;
}

}  // namespace nnbench
