#include "cases/onnx/module/shapes.hpp"

#include <algorithm>
#include <ranges>

#include "cases/onnx/module/model.hpp"
#include "cases/onnx/module/nodes.hpp"
#include "references/graph/lowering.hpp"

namespace nnbench::onnx_model {
namespace {

using ValuesByName = std::map<std::string, graph::Value>;

bool may_hold_sizes(const graph::Value& value) {
    return graph::element_count(value.shape) <= 64;
}

/// A node or a type that we lack leaves only its own values unknown.
void if_supported(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception&) {
        return;
    }
}

graph::Operands evaluate(const onnx::NodeProto& from, int opset, const graph::Values& inputs,
                         graph::Values outputs) {
    TensorReader tensors({});
    const graph::Node node = convert_node(from, opset, {}, tensors);
    graph::Program program;
    std::vector<std::optional<graph::Operand>> operands;
    for (const auto& input : inputs) {
        if (!input) {
            operands.emplace_back();
        } else {
            operands.emplace_back(graph::Lowering(program, node, {}, {}).constant(*input));
        }
    }
    graph::Lowering lowering(program, node, std::move(operands), std::move(outputs));
    return graph::lowering_table().at(node.type)(lowering);
}

void follow_node(const onnx::NodeProto& node, int opset, ValuesByName& values) {
    graph::Values inputs;
    for (const std::string& name : node.input())
        inputs.push_back(name.empty() ? std::nullopt : std::optional(values.at(name)));
    const graph::Values outputs = infer_outputs(node, opset, inputs);
    for (const auto& [name, output] : std::views::zip(node.output(), outputs)) {
        if (output) values[name] = *output;
    }
    const auto is_known = [](const auto& input) { return !input || input->known; };
    const auto is_small = [](const auto& output) { return output && may_hold_sizes(*output); };
    const bool reads_only_shape = node.op_type() == "Shape" || node.op_type() == "Size";
    if (!reads_only_shape &&
        !(std::ranges::all_of(inputs, is_known) && std::ranges::all_of(outputs, is_small)))
        return;
    for (const auto& [name, output] :
         std::views::zip(node.output(), evaluate(node, opset, inputs, outputs))) {
        if (may_hold_sizes(output)) values[name] = output;
    }
}

}  // namespace

ValuesByName values_with_shapes(const onnx::ModelProto& model) {
    ValuesByName values;
    const onnx::GraphProto& whole = model.graph();
    for (const auto* described : {&whole.input(), &whole.value_info(), &whole.output()}) {
        for (const onnx::ValueInfoProto& each : *described)
            if_supported([&] { values[each.name()] = inferred_value(each.type().tensor_type()).value(); });
    }
    for (const onnx::TensorProto& tensor : whole.initializer()) {
        if_supported([&] {
            graph::Value& value = values[tensor.name()] = {{tensor.dims().begin(), tensor.dims().end()},
                                                           element_of(tensor.data_type())};
            if (may_hold_sizes(value) && tensor.data_location() != onnx::TensorProto::EXTERNAL)
                value = TensorReader({}).read(tensor);
        });
    }
    const auto opset = static_cast<int>(opset_among(model.opset_import()));
    for (const onnx::NodeProto& node : whole.node()) if_supported([&] { follow_node(node, opset, values); });
    return values;
}

}  // namespace nnbench::onnx_model
