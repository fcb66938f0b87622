#include "cases/onnx/module/nodes.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <onnx/defs/function.h>
#include <onnx/shape_inference/implementation.h>

#include "cases/onnx/module/model.hpp"
#include "harness/core/error.hpp"

namespace nnbench::onnx_model {
namespace {

std::vector<onnx::TypeProto> types_of(const graph::Values& values) {
    std::vector<onnx::TypeProto> types;
    for (const auto& value : values) {
        onnx::TypeProto& type = types.emplace_back();
        if (!value) continue;
        type.mutable_tensor_type()->set_elem_type(data_type_of(value->element));
        auto* shape = type.mutable_tensor_type()->mutable_shape();
        for (const Index size : value->shape) shape->add_dim()->set_dim_value(size);
    }
    return types;
}

/// The elements of a value, if inference may need them for a shape.
std::optional<onnx::TensorProto> shape_data_of(const graph::Value& value) {
    using graph::Element;
    if (!value.known || value.shape.size() > 1 || std::ssize(*value.known) > graph::max_nodes ||
        (value.element != Element::real && value.element != Element::f64 && value.element != Element::i32 &&
         value.element != Element::i64))
        return std::nullopt;
    onnx::TensorProto tensor;
    tensor.set_data_type(data_type_of(value.element));
    for (const Index size : value.shape) tensor.add_dims(size);
    for (const double number : *value.known) {
        const auto within = [&](double limit) { return std::fmin(std::fmax(number, -limit), limit); };
        if (value.element == Element::real) tensor.add_float_data(static_cast<float>(number));
        if (value.element == Element::f64) tensor.add_double_data(number);
        if (value.element == Element::i32)
            tensor.add_int32_data(static_cast<std::int32_t>(within(0x1p31 - 1)));
        if (value.element == Element::i64)
            tensor.add_int64_data(static_cast<Index>(within(static_cast<double>(max_index))));
    }
    return tensor;
}

/// The latest of `versions` up to `opset`, or else the earliest: a body may need a later opset than its node.
int body_version(const std::vector<int>& versions, int opset) {
    const auto later = std::ranges::upper_bound(versions, opset);
    return later == versions.begin() ? *later : *(later - 1);
}

/// Gives ONNX's exceptions our type.
template <typename Work>
auto explained(const Work& work) {
    try {
        return work();
    } catch (const std::exception& error) {
        throw RequestError(fmt::format("{:.400}", error.what()));
    }
}

class SchemaDefinition : public graph::Definition {
public:
    SchemaDefinition(const onnx::NodeProto& node, const onnx::OpSchema& schema, int opset, std::string label)
        : node_(node), schema_(schema), opset_(opset), label_(std::move(label)) {
        // Its value is read already, and may be large.
        if (node.op_type() == "Constant") node_.clear_attribute();
    }

    [[nodiscard]] graph::Values infer_outputs(const graph::Values& inputs) const override {
        if (node_.op_type() == "Constant") return {};
        return explained([&] {
            std::vector<onnx::TypeProto> types = types_of(inputs);
            std::vector<std::optional<onnx::TensorProto>> data(inputs.size());
            std::unordered_map<std::string, onnx::TypeProto*> types_by_name;
            std::unordered_map<std::string, const onnx::TensorProto*> data_by_name;
            for (int number = 0; number < node_.input_size(); ++number) {
                const auto& input = inputs[number];
                if (!input) continue;
                types_by_name[node_.input(number)] = &types[number];
                if (const auto& known = data[number] = shape_data_of(*input))
                    data_by_name[node_.input(number)] = &*known;
            }
            onnx::NodeProto node = node_;
            onnx::shape_inference::InferenceContextImpl context(node, types_by_name, data_by_name, {},
                                                                onnx::ShapeInferenceOptions());
            schema_.GetTypeAndShapeInferenceFunction()(context);
            schema_.CheckInputOutputType(context);
            graph::Values outputs;
            for (const onnx::TypeProto& type : context.allOutputTypes_)
                outputs.push_back(inferred_value(type.tensor_type()));
            return outputs;
        });
    }

    [[nodiscard]] std::vector<graph::Node> expand(const graph::Values& inputs) const override {
        return explained([&] {
            onnx::FunctionProto function;
            if (schema_.HasContextDependentFunction()) {
                const onnx::FunctionBodyBuildContextImpl context(node_, types_of(inputs));
                const int version = body_version(schema_.context_dependent_function_opset_versions(), opset_);
                if (!schema_.BuildContextDependentFunction(context, function, version))
                    throw RequestError("it has no function body for these inputs and attributes");
            } else {
                function = *schema_.GetFunction(body_version(schema_.function_opset_versions(), opset_));
            }
            onnx::GraphProto body;
            onnx::FunctionExpandHelper(node_, function, body, node_.output(0));
            TensorReader tensors({});
            std::vector<graph::Node> nodes;
            for (onnx::NodeProto& node : *body.mutable_node()) {
                // An attribute that the caller leaves out, and that has no default, is passed on with no
                // type.
                auto& attributes = *node.mutable_attribute();
                const auto untyped = std::ranges::remove(attributes, onnx::AttributeProto::UNDEFINED,
                                                         &onnx::AttributeProto::type);
                attributes.erase(untyped.begin(), untyped.end());
                try {
                    nodes.push_back(convert_node(node, static_cast<int>(opset_among(function.opset_import())),
                                                 label_, tensors));
                } catch (const RequestError& error) {
                    throw RequestError(
                        fmt::format("in its function body, {}: {}", node.op_type(), error.what()));
                }
            }
            return nodes;
        });
    }

private:
    onnx::NodeProto node_;
    const onnx::OpSchema& schema_;
    int opset_;
    std::string label_;
};

std::optional<graph::Node::Attribute> convert_attribute(const onnx::AttributeProto& attribute,
                                                        TensorReader& tensors) {
    switch (attribute.type()) {
        case onnx::AttributeProto::INT:
            return std::vector<Index>{attribute.i()};
        case onnx::AttributeProto::INTS:
            return std::vector<Index>(attribute.ints().begin(), attribute.ints().end());
        case onnx::AttributeProto::FLOAT:
            return std::vector<double>{attribute.f()};
        case onnx::AttributeProto::FLOATS:
            return std::vector<double>(attribute.floats().begin(), attribute.floats().end());
        case onnx::AttributeProto::STRING:
            return attribute.s();
        case onnx::AttributeProto::TENSOR:
            return tensors.read(attribute.t());
        default:
            return std::nullopt;
    }
}

const onnx::OpSchema& supported_schema(const onnx::NodeProto& node, int opset) {
    static const std::vector<std::string> with_rules = graph::operators_with_rules();
    if (std::ranges::any_of(node.attribute(),
                            [](const auto& each) { return each.has_g() || each.graphs_size() > 0; }))
        throw RequestError("loops and branches are not supported");
    const std::string type = type_of(node);
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(type, opset);
    if (schema == nullptr) throw RequestError(fmt::format("opset {} has no such operator", opset));
    if (!std::ranges::contains(with_rules, type) && !schema->HasFunction() &&
        !schema->HasContextDependentFunction())
        throw RequestError("this operator is not supported");
    return *schema;
}

}  // namespace

std::optional<graph::Value> inferred_value(const onnx::TypeProto::Tensor& type) {
    if (type.elem_type() == onnx::TensorProto::UNDEFINED) return std::nullopt;
    graph::Value value{.element = element_of(type.elem_type())};
    if (!type.has_shape()) return std::nullopt;
    for (const auto& dimension : type.shape().dim()) {
        if (!dimension.has_dim_value()) return std::nullopt;
        value.shape.push_back(dimension.dim_value());
    }
    return value;
}

graph::Values infer_outputs(const onnx::NodeProto& node, int opset, const graph::Values& inputs) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(type_of(node), opset);
    if (schema == nullptr) throw RequestError(fmt::format("opset {} has no such operator", opset));
    schema->Verify(node);
    return SchemaDefinition(node, *schema, opset, {}).infer_outputs(inputs);
}

graph::Node convert_node(const onnx::NodeProto& node, int opset, const std::string& label,
                         TensorReader& tensors) {
    const onnx::OpSchema& schema = supported_schema(node, opset);
    schema.Verify(node);
    graph::Node converted{.type = node.op_type(),
                          .label = label,
                          .version = schema.since_version(),
                          .inputs = {node.input().begin(), node.input().end()},
                          .outputs = {node.output().begin(), node.output().end()},
                          .definition = std::make_shared<SchemaDefinition>(node, schema, opset, label)};
    for (const onnx::AttributeProto& attribute : node.attribute()) {
        auto value = convert_attribute(attribute, tensors);
        if (!value)
            throw RequestError(
                fmt::format("the type of its attribute {:?} is not supported", attribute.name()));
        converted.attributes[attribute.name()] = std::move(*value);
    }
    for (const auto& [name, attribute] : schema.attributes()) {
        if (auto value = convert_attribute(attribute.default_value, tensors))
            converted.attributes.try_emplace(name, std::move(*value));
    }
    return converted;
}

}  // namespace nnbench::onnx_model
