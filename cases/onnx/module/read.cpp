#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <onnx/shape_inference/implementation.h>

#include "cases/onnx/graph.hpp"
#include "cases/onnx/module/model.hpp"
#include "cases/onnx/module/shapes.hpp"
#include "cases/onnx/module/tensors.hpp"
#include "harness/core/error.hpp"

namespace nnbench::onnx_graph {
namespace {

constexpr Index max_nodes = 100'000;

std::vector<std::string> fix_dimensions(onnx::GraphProto& graph, const std::map<std::string, Index>& sizes) {
    std::set<std::string> names;
    for (onnx::ValueInfoProto& input : *graph.mutable_input()) {
        if (!input.type().tensor_type().has_shape()) continue;
        auto& axes = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
        for (int axis = 0; axis < axes.size(); ++axis) {
            auto& dimension = axes[axis];
            if (dimension.dim_value() > 0) continue;
            const std::string name =
                dimension.has_dim_param() ? dimension.dim_param() : fmt::format("{}:{}", input.name(), axis);
            names.insert(name);
            if (sizes.contains(name)) dimension.set_dim_value(sizes.at(name));
        }
    }
    std::vector<std::string> all(names.begin(), names.end());
    std::erase_if(names, [&](const std::string& name) { return sizes.contains(name); });
    if (!names.empty())
        throw RequestError(fmt::format("the axes {::?} have no size; give each with --dim NAME=N", names));
    return all;
}

std::optional<DType> dtype_of(int element) {
    if (element == onnx::TensorProto::FLOAT16) return DType::f16;
    if (element == onnx::TensorProto::BFLOAT16) return DType::bf16;
    if (element == onnx::TensorProto::FLOAT) return DType::f32;
    return std::nullopt;
}

Value value_of(const onnx::TypeProto::Tensor& type) {
    Value value{.dtype = dtype_of(type.elem_type())};
    if (!type.has_shape()) return value;
    std::vector<Index> shape;
    for (const auto& dimension : type.shape().dim()) {
        if (dimension.dim_value() <= 0) return value;
        shape.push_back(dimension.dim_value());
    }
    value.shape = std::move(shape);
    return value;
}

std::map<std::string, Value> values_of(const onnx::GraphProto& graph) {
    std::map<std::string, Value> values;
    for (const auto* described : {&graph.input(), &graph.value_info(), &graph.output()}) {
        for (const onnx::ValueInfoProto& each : *described)
            values[each.name()] = value_of(each.type().tensor_type());
    }
    for (const onnx::ValueInfoProto& input : graph.input()) values[input.name()].follows_input = true;
    for (const onnx::TensorProto& weight : graph.initializer()) {
        const auto dtype = dtype_of(weight.data_type());
        values[weight.name()] = {.shape = std::vector<Index>(weight.dims().begin(), weight.dims().end()),
                                 .dtype = dtype,
                                 .follows_weight = dtype && !weight.dims().empty()};
    }
    return values;
}

Node node_of(const onnx::NodeProto& from, std::map<std::string, Value>& values) {
    Node node{.type = onnx_model::type_of(from)};
    for (const auto* names : {&from.input(), &from.output()}) {
        for (const std::string& name : *names) values[name].name = name;
    }
    for (const std::string& name : from.input())
        node.inputs.emplace_back(values[name]).is_present = !name.empty();
    for (const std::string& name : from.output()) {
        if (!name.empty()) {
            values[name].follows_input = std::ranges::any_of(node.inputs, &Value::follows_input);
            values[name].follows_weight = std::ranges::any_of(node.inputs, &Value::follows_weight);
        }
        node.outputs.emplace_back(values[name]).is_present = !name.empty();
    }
    for (const onnx::AttributeProto& attribute : from.attribute()) {
        if (attribute.type() == onnx::AttributeProto::INT) node.integers[attribute.name()] = {attribute.i()};
        if (attribute.type() == onnx::AttributeProto::INTS)
            node.integers[attribute.name()].assign(attribute.ints().begin(), attribute.ints().end());
        if (attribute.type() == onnx::AttributeProto::FLOAT) node.reals[attribute.name()] = attribute.f();
        if (attribute.type() == onnx::AttributeProto::STRING) node.texts[attribute.name()] = attribute.s();
    }
    return node;
}

}  // namespace
}  // namespace nnbench::onnx_graph

void nnbench_read_onnx(const std::filesystem::path& path, const nnbench::ModelOptions& options,
                       nnbench::onnx_graph::Graph& graph) {
    using namespace nnbench::onnx_graph;
    onnx::ModelProto model = nnbench::onnx_model::read(path, max_nodes);
    graph.dimensions = fix_dimensions(*model.mutable_graph(), options.dimensions);
    try {
        const onnx::ShapeInferenceOptions with_data(false, 0, true);
        onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), with_data);
    } catch (const std::exception& error) {
        throw nnbench::RequestError(fmt::format("its shapes cannot be inferred: {:.400}", error.what()));
    }
    graph.opset = nnbench::onnx_model::opset_among(model.opset_import());
    auto values = values_of(model.graph());
    for (const auto& [name, found] : nnbench::onnx_model::values_with_shapes(model)) {
        Value& value = values[name];
        value.dtype = dtype_of(nnbench::onnx_model::data_type_of(found.element));
        if (std::ranges::all_of(found.shape, [](nnbench::Index size) { return size > 0; }))
            value.shape = found.shape;
        if (found.known && found.known->size() == 1) value.scalar = found.known->front();
    }
    for (const onnx::NodeProto& node : model.graph().node()) graph.nodes.push_back(node_of(node, values));
}
