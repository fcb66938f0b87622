#include "cases/onnx/layers.hpp"

#include <algorithm>
#include <span>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench::onnx_graph {
namespace {

using Sizes = std::vector<Index>;

std::string text(auto value) {
    return fmt::to_string(value);
}

std::string joined(const auto& values) {
    return fmt::to_string(fmt::join(values, "x"));
}

Parameters as_operation(Parameters cells, std::string operation) {
    cells["op"] = std::move(operation);
    return cells;
}

/// A node whose shapes are all known. Its methods throw RequestError where the node is malformed.
class Layer {
public:
    Layer(const Node& node, Index opset, bool is_training)
        : node_(node), opset_(opset), is_training_(is_training) {}

    [[nodiscard]] LayerCases convolution() const {
        const bool is_transposed = node_.type == "ConvTranspose";
        const Sizes& x = is_transposed ? output() : input(0, 3);
        const Sizes& y = is_transposed ? input(0, 3) : output();
        const Sizes& w = input(1, 3);
        if (w.size() != x.size() || y.size() != x.size()) throw RequestError("its ranks differ");
        const std::size_t rank = x.size() - 2;
        if (rank > 3) return std::unexpected("over more than three axes");
        const Sizes strides = integers("strides", rank, 1);
        const Sizes dilations = integers("dilations", rank, 1);
        Sizes pads = integers("pads", 2 * rank, 0);
        const auto mode = node_.texts.find("auto_pad");
        const std::string auto_pad = mode == node_.texts.end() ? "" : mode->second;
        std::vector<std::string> pad_cells;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (auto_pad.starts_with("SAME") || node_.integers.contains("output_shape")) {
                const Index reach =
                    (y[2 + axis] - 1) * strides[axis] + (w[2 + axis] - 1) * dilations[axis] + 1;
                const Index extra = is_transposed ? integers("output_padding", rank, 0)[axis] : 0;
                const Index total = std::max<Index>(reach + extra - x[2 + axis], 0);
                pads[axis] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
                pads[rank + axis] = total - pads[axis];
            }
            pad_cells.push_back(fmt::format("{}:{}", pads[axis], pads[rank + axis]));
        }
        // One axis is the width of an image with one row.
        const auto axes = [&](const auto& values, const char* row) {
            return (rank == 1 ? row : "") + joined(values);
        };
        const Parameters shape{{"n", text(x[0])},
                               {"c", text(x[1])},
                               {"k", text(y[1])},
                               {"size", axes(std::span(x).subspan(2), "1x")},
                               {"filter", axes(std::span(w).subspan(2), "1x")},
                               {"stride", axes(strides, "1x")},
                               {"dilation", axes(dilations, "1x")},
                               {"pad", axes(pad_cells, "0x")},
                               {"groups", text(integer("group", 1))}};
        const std::string name = rank == 3 ? "conv3d" : "conv2d";
        const auto direction = [&](const char* suffix, bool has_bias) {
            Parameters cells = as_operation(shape, name + suffix);
            cells["bias"] = has_bias ? "1" : "0";
            return cells;
        };
        std::vector cases{direction(is_transposed ? "-dgrad" : "", has(2))};
        if (needs_gradient(0)) cases.push_back(direction(is_transposed ? "" : "-dgrad", false));
        if (is_training_) cases.push_back(direction("-wgrad", has(2) && !is_transposed));
        return cases;
    }

    [[nodiscard]] LayerCases product() const {
        const Sizes& a = input(0, 1);
        const Sizes& b = input(1, 1);
        const bool a_is_column = integer("transA", 0) != 0;
        const bool b_is_column = integer("transB", 0) != 0;
        const Index k = a_is_column ? a.front() : a.back();
        const Index n = b.size() == 1 ? 1 : b_is_column ? b.front() : b.back();
        // A batch that shares one matrix is more rows.
        const Index rows = checked_product(output()) / n;
        const Index m = b.size() <= 2 ? rows : a.size() == 1 ? 1 : a[a.size() - 2];
        if (has(2) && checked_product(input(2, 0)) != n) return std::unexpected("that add a whole matrix");
        const auto matmul = [&](Index height, Index width, Index depth, bool left_is_column,
                                bool right_is_column) {
            return Parameters{{"op", "matmul"},
                              {"m", text(height)},
                              {"n", text(width)},
                              {"k", text(depth)},
                              {"batch", text(rows / m)},
                              {"a_order", left_is_column ? "column" : "row"},
                              {"b_order", right_is_column ? "column" : "row"}};
        };
        std::vector cases{matmul(m, n, k, a_is_column, b_is_column)};
        cases.front()["bias"] = has(2) ? "1" : "0";
        // Each gradient lies as its tensor does.
        if (needs_gradient(0))
            cases.push_back(a_is_column ? matmul(k, m, n, b_is_column, true)
                                        : matmul(m, k, n, false, !b_is_column));
        if (is_training_)
            cases.push_back(b_is_column ? matmul(n, k, m, true, a_is_column)
                                        : matmul(k, n, m, !a_is_column, false));
        return cases;
    }

    [[nodiscard]] LayerCases row_norm() const {
        const bool is_rms = node_.type == "RMSNormalization";
        Parameters cells = rows_from(axis(-1));
        cells.insert({{"eps", epsilon()}, {"affine", has(2) ? "both" : "scale"}});
        return with_backward(cells, is_rms ? "rmsnorm" : "layernorm");
    }

    [[nodiscard]] LayerCases group_norm() const {
        const Sizes& x = input(0, 3);
        const auto positions = std::span(x).subspan(2);
        return with_backward(
            {{"n", text(x[0])},
             {"c", text(x[1])},
             {"size", positions.size() > 3 ? text(checked_product(positions)) : joined(positions)},
             {"groups", text(integer("num_groups", x[1]))},
             {"eps", epsilon()}},
            "groupnorm");
    }

    [[nodiscard]] LayerCases softmax() const {
        // Before version 13 it takes all axes from this one on.
        const bool flattens = opset_ < 13;
        const std::size_t first = axis(flattens ? 1 : -1);
        if (!flattens && checked_product(std::span(input(0, 1)).subspan(first + 1)) != 1)
            return std::unexpected("along an axis that is not the last");
        Parameters cells = as_operation(rows_from(first), "softmax");
        cells["log"] = node_.type == "LogSoftmax" ? "1" : "0";
        return std::vector{cells};
    }

    [[nodiscard]] LayerCases attention() const {
        if (has(3) || has(4) || has(6) || real("softcap", 0) != 0)
            return std::unexpected("with a mask, a cache or a soft cap");
        const Sizes& q = input(0, 3);
        const Sizes& k = input(1, 3);
        if (input(2, 3).back() != k.back()) return std::unexpected("whose values and keys differ in width");
        const bool is_split = q.size() == 4;
        const Index heads = is_split ? q[1] : std::max<Index>(integer("q_num_heads", 1), 1);
        Parameters cells{{"op", "attention"},
                         {"batch", text(q[0])},
                         {"heads", text(heads)},
                         {"kv_heads", text(is_split ? k[1] : integer("kv_num_heads", heads))},
                         {"queries", text(q[q.size() - 2])},
                         {"keys", text(k[k.size() - 2])},
                         {"dim", text(is_split ? q.back() : q.back() / heads)},
                         {"causal", integer("is_causal", 0) != 0 ? "top-left" : "none"}};
        if (node_.reals.contains("scale")) cells["scale"] = text(real("scale", 1));
        return std::vector{cells};
    }

private:
    [[nodiscard]] bool has(std::size_t slot) const {
        return slot < node_.inputs.size() && node_.inputs[slot].is_present;
    }

    /// Nothing is learnt from the gradient of the model's own input.
    [[nodiscard]] bool needs_gradient(std::size_t slot) const {
        return is_training_ && node_.inputs[slot].follows_weight;
    }

    [[nodiscard]] const Sizes& input(std::size_t slot, std::size_t least_rank) const {
        if (!has(slot) || node_.inputs[slot].shape->size() < least_rank)
            throw RequestError(fmt::format("its input {} is missing, or has too few axes", slot));
        return *node_.inputs[slot].shape;
    }

    [[nodiscard]] const Sizes& output() const { return *node_.outputs.front().shape; }

    [[nodiscard]] Sizes integers(std::string_view name, std::size_t count, Index otherwise) const {
        const auto found = node_.integers.find(name);
        if (found == node_.integers.end()) return {Sizes(count, otherwise)};
        const auto is_huge = [](Index value) { return value > 1 << 30 || value < -(1 << 30); };
        if (found->second.size() != count || std::ranges::any_of(found->second, is_huge))
            throw RequestError(fmt::format("{} must be {} values within 2^30", name, count));
        return found->second;
    }

    [[nodiscard]] Index integer(std::string_view name, Index otherwise) const {
        return integers(name, 1, otherwise)[0];
    }

    [[nodiscard]] float real(std::string_view name, float otherwise) const {
        const auto found = node_.reals.find(name);
        return found == node_.reals.end() ? otherwise : found->second;
    }

    [[nodiscard]] std::string epsilon() const { return text(real("epsilon", 1e-5F)); }

    [[nodiscard]] std::size_t axis(Index otherwise) const {
        const Index rank = std::ssize(input(0, 1));
        const Index given = integer("axis", otherwise);
        if (given < -rank || given >= rank) throw RequestError(fmt::format("it has no axis {}", given));
        return (given + rank) % rank;
    }

    [[nodiscard]] Parameters rows_from(std::size_t first) const {
        const std::span shape(input(0, 1));
        return {{"rows", text(checked_product(shape.first(first)))},
                {"cols", text(checked_product(shape.subspan(first)))}};
    }

    [[nodiscard]] LayerCases with_backward(const Parameters& cells, const std::string& operation) const {
        std::vector cases{as_operation(cells, operation)};
        if (is_training_) cases.push_back(as_operation(cells, operation + "-backward"));
        return cases;
    }

    const Node& node_;
    Index opset_;
    bool is_training_;
};

}  // namespace

LayerCases cases_of(const Node& node, Index opset, bool is_training) {
    static const std::map<std::string_view, LayerCases (Layer::*)() const> readers{
        {"Conv", &Layer::convolution},
        {"ConvTranspose", &Layer::convolution},
        {"Gemm", &Layer::product},
        {"MatMul", &Layer::product},
        {"LayerNormalization", &Layer::row_norm},
        {"RMSNormalization", &Layer::row_norm},
        {"GroupNormalization", &Layer::group_norm},
        {"InstanceNormalization", &Layer::group_norm},
        {"Softmax", &Layer::softmax},
        {"LogSoftmax", &Layer::softmax},
        {"Attention", &Layer::attention}};
    const auto reader = readers.find(node.type);
    if (reader == readers.end()) return std::unexpected("");
    if (node.inputs.empty() || node.outputs.empty()) throw RequestError("it has no input or no output");
    const auto is_unknown = [](const Value& value) { return value.is_present && !value.shape; };
    if (std::ranges::any_of(node.inputs, is_unknown) || !node.outputs.front().shape)
        return std::unexpected("whose shapes ONNX cannot infer");
    if (!node.inputs.front().dtype) return std::unexpected("of a type that nnbench lacks");
    return (Layer(node, opset, is_training).*reader->second)();
}

}  // namespace nnbench::onnx_graph
