#include "cases/onnx/spelled_layers.hpp"

#include <algorithm>

namespace nnbench::onnx_graph {
namespace {

class LayerJoiner {
public:
    explicit LayerJoiner(Graph& graph) {
        for (Node& node : graph.nodes) {
            for (const Value& output : node.outputs) makers_[output.name] = &node;
            for (const Value& input : node.inputs) readers_[input.name].push_back(&node);
        }
    }

    void join_bias(Node& product) const {
        Node* sum = with_parameter(product, "Add");
        if (sum == nullptr || product.inputs.size() != 2 || !product.outputs.front().shape) return;
        const Value& bias = parameter_of(*sum);
        const std::vector<Index>& shape = *product.outputs.front().shape;
        if (shape.size() < 2 || !product.inputs[1].shape || product.inputs[1].shape->size() < 2 ||
            bias.shape != std::vector{shape.back()})
            return;
        product.inputs.push_back(bias);
        sum->type = "Identity";
    }

    /// (x − mean) / √(mean of the squares + ε) · gain + bias, where the mean and the bias may be missing.
    void join_norm(Node& root) const {
        Node* sum = maker(root, 0, "Add");
        if (sum == nullptr || sum->inputs.size() != 2) return;
        const std::size_t variance_side = sum->inputs[0].scalar ? 1 : 0;
        const std::optional<double> epsilon = sum->inputs[1 - variance_side].scalar;
        Node* variance = maker(*sum, variance_side, "ReduceMean");
        Node* square = variance == nullptr ? nullptr : square_before(*variance);
        if (!epsilon || square == nullptr) return;
        const Value& deviation = square->inputs[0];
        const auto axis = first_reduced_axis(*variance);

        std::vector<Node*> parts{square, variance, sum};
        Node* last = only_reader(root);
        if (last != nullptr &&
            (last->type == "Reciprocal" || (last->type == "Div" && last->inputs.front().scalar == 1))) {
            parts.push_back(last);
            last = only_reader(*last);
            if (last != nullptr && last->type != "Mul") return;
        } else if (last != nullptr && last->type != "Div") {
            return;
        }
        if (!axis || last == nullptr || !std::ranges::contains(last->inputs, deviation.name, &Value::name))
            return;
        parts.push_back(last);
        if (Node* cast = only_reader(*last); cast != nullptr && cast->type == "Cast") parts.push_back(cast);
        Node* gain = with_parameter(*parts.back(), "Mul");
        if (gain == nullptr) return;
        parts.push_back(gain);

        Node norm{.type = "RMSNormalization",
                  .inputs = {deviation, parameter_of(*gain)},
                  .outputs = gain->outputs,
                  .integers = {{"axis", {*axis}}},
                  .reals = {{"epsilon", static_cast<float>(*epsilon)}}};
        Node* difference = maker(*square, 0, "Sub");
        Node* mean = difference == nullptr ? nullptr : maker(*difference, 1, "ReduceMean");
        if (mean != nullptr && first_reduced_axis(*mean) == axis &&
            mean->inputs.front().name == difference->inputs.front().name) {
            norm.type = "LayerNormalization";
            parts.insert(parts.end(), {mean, difference});
            if (Node* bias = with_parameter(*gain, "Add")) {
                norm.inputs.push_back(parameter_of(*bias));
                parts.push_back(bias);
            }
        }
        // A model in 16 bits computes its norms in f32, between casts.
        norm.inputs.front().dtype = norm.inputs[1].dtype;
        for (Node* part : parts) part->type = "Identity";
        root = std::move(norm);
    }

private:
    [[nodiscard]] Node* maker(const Node& node, std::size_t input, std::string_view type) const {
        const auto found = input < node.inputs.size() ? makers_.find(node.inputs[input].name) : makers_.end();
        return found != makers_.end() && found->second->type == type && !found->second->inputs.empty()
                   ? found->second
                   : nullptr;
    }

    [[nodiscard]] Node* only_reader(const Node& node) const {
        const auto found = node.outputs.empty() ? readers_.end() : readers_.find(node.outputs.front().name);
        return found != readers_.end() && found->second.size() == 1 ? found->second.front() : nullptr;
    }

    /// The only reader, if it is of this type and its other operand is a weight.
    [[nodiscard]] Node* with_parameter(const Node& node, std::string_view type) const {
        Node* reader = only_reader(node);
        const bool fits = reader != nullptr && reader->type == type && reader->inputs.size() == 2 &&
                          !parameter_of(*reader).follows_input && !parameter_of(*reader).scalar;
        return fits ? reader : nullptr;
    }

    static const Value& parameter_of(const Node& node) {
        return node.inputs[node.inputs[0].follows_input ? 1 : 0];
    }

    [[nodiscard]] Node* square_before(const Node& mean) const {
        if (Node* power = maker(mean, 0, "Pow"); power != nullptr && power->inputs.back().scalar == 2)
            return power;
        Node* product = maker(mean, 0, "Mul");
        return product != nullptr && product->inputs.front().name == product->inputs.back().name ? product
                                                                                                 : nullptr;
    }

    /// If the mean is over the last axes, and keeps them.
    static std::optional<Index> first_reduced_axis(const Node& mean) {
        const auto& before = mean.inputs.front().shape;
        const auto& after = mean.outputs.front().shape;
        if (!before || !after || before->size() != after->size()) return std::nullopt;
        const auto first = std::ranges::mismatch(*before, *after).in2;
        if (first == after->end() || std::count(first, after->end(), 1) != after->end() - first)
            return std::nullopt;
        return first - after->begin();
    }

    std::map<std::string, Node*> makers_;
    std::map<std::string, std::vector<Node*>> readers_;
};

}  // namespace

void join_spelled_layers(Graph& graph) {
    const LayerJoiner joiner(graph);
    for (Node& node : graph.nodes) {
        if (node.type == "MatMul") joiner.join_bias(node);
        if (node.type == "Sqrt") joiner.join_norm(node);
    }
}

}  // namespace nnbench::onnx_graph
