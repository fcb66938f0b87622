#include "cases/graph/signature.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/graph/metadata.hpp"
#include "cases/graph/names.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/shape_space.hpp"

namespace nnbench::graph {
namespace {

constexpr std::size_t max_keys = Point{}.coordinates.size();
constexpr std::size_t max_tensors = 1024;

std::optional<DType> dtype_of_port(const Port& port) {
    switch (port.element) {
        case Element::real:
            return std::nullopt;
        case Element::f16:
            return DType::f16;
        case Element::bf16:
            return DType::bf16;
        case Element::i32:
            return DType::i32;
        case Element::i64:
            return DType::i64;
        case Element::boolean:
            return DType::boolean;
        case Element::f64:
            break;
    }
    throw RequestError(fmt::format("{:?} must be float, float16, bfloat16, int32, int64 or bool", port.name));
}

/// A diagnosis puts "the last" before it, or an "s" after it.
std::string word_for_axis(const std::string& key) {
    const bool is_plural =
        key.size() > 3 && key.ends_with('s') && !key.ends_with("ss") && !key.ends_with("ies");
    return is_plural ? key.substr(0, key.size() - 1) : key + " position";
}

}  // namespace

Signature::Signature(Graph loaded)
    : graph(std::move(loaded)), name(Identifiers().add(lowercase(graph.name), "graph")) {
    if (graph.axes.size() > max_keys)
        throw RequestError(
            fmt::format("it has {} symbolic axes, and the limit is {}", graph.axes.size(), max_keys));
    const std::size_t count = graph.inputs.size() + graph.outputs.size();
    if (count > max_tensors) {
        throw RequestError(
            fmt::format("it has {} inputs, weights and outputs, and the limit is {}", count, max_tensors));
    }
    if (graph.inputs.empty() || graph.outputs.empty()) throw RequestError("it has no input or no output");

    // A case list or a manifest's expressions have a meaning for these.
    Identifiers key_names{"op",
                          "operation",
                          "name",
                          "dtype",
                          "layout",
                          "view",
                          "model",
                          "repeats",
                          "hazard",
                          "note",
                          "notes",
                          "comment",
                          "comments",
                          "remark",
                          "remarks",
                          "description",
                          "layout_last",
                          "element_bytes",
                          "subgroup_size",
                          "compute_units",
                          "max_workgroup_size",
                          "max_shared_bytes",
                          "ceil",
                          "floor",
                          "min",
                          "max",
                          "abs",
                          "sqrt",
                          "pow",
                          "exp",
                          "log2"};
    for (const std::string& axis : graph.axes) keys.push_back({key_names.add(lowercase(axis), "axis")});
    Identifiers tensor_names{"workspace", "null", "stream"};
    for (std::size_t tensor = 0; tensor < count; ++tensor)
        tensors.push_back({tensor_names.add(port(tensor).name, "t"), dtype_of_port(port(tensor))});
    apply_metadata(*this);
}

Instance Signature::bind(const Sizes& sizes) const {
    std::map<std::string, Index, std::less<>> by_axis;
    for (const auto& [key, axis, size] : std::views::zip(keys, graph.axes, sizes)) {
        if (size < key.least)
            throw RequestError(fmt::format("{} must be at least {}, not {}", key.name, key.least, size));
        if (size % key.multiple != 0)
            throw RequestError(
                fmt::format("{} must be a multiple of {}, not {}", key.name, key.multiple, size));
        by_axis[axis] = size;
    }
    Instance instance = bind_axes(graph, by_axis);
    if (const double flops = instance.product_flops + instance.other_flops; flops > max_fully_checked_flops)
        throw RequestError(fmt::format("it takes {:.3g} FLOPs, and the limit for a graph is 2^40", flops));
    return instance;
}

Sizes Signature::sizes_of(const Case& problem) const {
    Sizes sizes;
    for (const SizeKey& key : keys) sizes.push_back(problem.size(key.name));
    return sizes;
}

Parameters Signature::parameters_of(const Sizes& sizes) const {
    Parameters parameters;
    for (const auto& [key, size] : std::views::zip(keys, sizes)) parameters[key.name] = std::to_string(size);
    return parameters;
}

std::vector<TensorSpec> Signature::specs(const Instance& instance, const Sizes& sizes, DType dtype) const {
    std::vector<TensorSpec> all;
    for (const GraphTensor& tensor : tensors) {
        const std::size_t number = all.size();
        const bool is_input = number < graph.inputs.size();
        TensorSpec& spec = all.emplace_back(
            tensor.name, is_input ? Role::input : Role::output, tensor.dtype.value_or(dtype),
            is_input ? instance.input_shapes[number] : instance.output_shapes[number - graph.inputs.size()]);
        if (spec.shape.empty()) spec.shape = {1};
        const std::vector<Axis>& axes = port(number).axes;
        for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
            const auto key = axis < axes.size() ? key_of(axes[axis]) : std::nullopt;
            spec.axes.push_back(word_for_axis(key ? keys[*key].name : fmt::format("axis {}", axis)));
        }
        if (!is_input) continue;
        spec.is_table = is_integer(spec.dtype) && port(number).stored;
        if (tensor.domain) spec.range = tensor.domain->range;
        const auto limit_to = [&](Index end) {
            spec.range = {tensor.domain ? spec.range.low : 0,
                          std::min(spec.range.high, static_cast<double>(end - 1))};
        };
        if (tensor.domain && tensor.domain->below_key) limit_to(sizes[*tensor.domain->below_key]);
        if (const Index limit = instance.uses[number].index_limit; limit > 0 && is_integer(spec.dtype))
            limit_to(limit);
        if (spec.dtype == DType::boolean) limit_to(2);
        if (is_integer(spec.dtype) && std::ceil(spec.range.low) > spec.range.high)
            throw RequestError(fmt::format("no value of {} is both in its domain and valid", spec.name));
    }
    return all;
}

std::vector<DType> Signature::dtypes() const {
    const auto follows_case = [](const GraphTensor& tensor) { return !tensor.dtype; };
    if (std::ranges::any_of(tensors, follows_case)) return {all_dtypes.begin(), all_dtypes.end()};
    const auto real =
        std::ranges::find_if(tensors, [](const GraphTensor& each) { return !is_integer(*each.dtype); });
    return {real == tensors.end() ? DType::f32 : *real->dtype};
}

const Port& Signature::port(std::size_t tensor) const {
    return tensor < graph.inputs.size() ? graph.inputs[tensor] : graph.outputs[tensor - graph.inputs.size()];
}

std::optional<std::size_t> Signature::key_of(const Axis& axis) const {
    const auto found = std::ranges::find(graph.axes, axis.name);
    if (found == graph.axes.end()) return std::nullopt;
    return found - graph.axes.begin();
}

}  // namespace nnbench::graph
