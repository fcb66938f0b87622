#include "references/graph/operators/norms.hpp"

#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/map.hpp"
#include "references/graph/operators/reductions.hpp"
#include "references/rules/map.hpp"

namespace nnbench::graph {
namespace {

/// PyTorch keeps the statistics of norms over channels in the tensor's dtype, and reads them back.
constexpr NormRoundings stored_statistics{.mean = 1, .rstd = 1};

/// x + y·z, where a kernel may fold y into the shift of x·scale + shift, and so round at the size of each.
constexpr Function shifting{
    [](const Function::Plain& x) { return x[0] + x[1] * x[2]; },
    [](const NumberFormat& format, const Function::Bounded& x, double y) {
        const double own = 3 * format.step() * x[1].reach();
        return rules::rounded<double>(format, {y, x[0].error + x[1].error + own}, 3).error;
    },
    {},
    true};

Operand shift(Lowering& lowering, const Operand& x, const Operand& offset, double sign) {
    lowering.note(offset, {.role = InputUse::Role::bias});
    return map(lowering, shifting, {x, offset, lowering.scalar(sign, Element::i64)});
}

/// Applies the node's inputs 1 and 2, in `shape` if that is given.
Operand scale_and_shift(Lowering& lowering, const Operand& x,
                        const std::optional<Shape>& shape = std::nullopt) {
    const auto parameter = [&](Index number) {
        const Operand& given = lowering.input(number);
        const Operand shaped = shape ? reshape(given, *shape) : given;
        require(broadcast_shape(x.shape, shaped.shape) == x.shape,
                "its scale or its bias is larger than its input");
        return shaped;
    };
    lowering.note(lowering.input(1), {.role = InputUse::Role::scale});
    const Operand scaled = multiply(lowering, parameter(1), x);
    return lowering.has_input(2) ? shift(lowering, scaled, parameter(2), 1) : scaled;
}

Shape channel_shape(const Operand& x) {
    require(x.rank() >= 2, "its input needs a batch axis and a channel axis");
    return collapsed(x.shape, batch_axes(x));
}

Normalisation trailing_norm(const Lowering& lowering, bool is_centred) {
    const Index rank = lowering.input(0).rank();
    return {axes_between(axis_within(lowering.integer("axis"), rank), rank), lowering.real("epsilon"),
            is_centred};
}

/// ONNX rounds the normalised values before it scales them.
Operand scaled_trailing_norm(Lowering& lowering, const Normalisation& norm) {
    return scale_and_shift(lowering, lowering.rounded(normalise(lowering, lowering.input(0), norm)));
}

Operands lower_layer_norm(Lowering& lowering) {
    Normalisation norm = trailing_norm(lowering, true);
    Operands outputs{scaled_trailing_norm(lowering, norm)};
    const std::size_t count = lowering.node().outputs.size();
    if (count > 1) outputs.push_back(mean_over(lowering, lowering.input(0), norm.axes));
    norm.result = Normalisation::Result::rstd;
    if (count > 2) outputs.push_back(normalise(lowering, lowering.input(0), norm));
    return outputs;
}

Operand normalise_groups(Lowering& lowering, Index groups) {
    const Operand& x = lowering.input(0);
    require(groups > 0 && x.shape[1] % groups == 0, "its groups do not divide its channels");
    const Operand grouped = reshape(x, {x.shape[0], groups, element_count(x.shape, 1, x.rank()) / groups});
    return normalise(lowering, grouped, {{2}, lowering.real("epsilon"), true, stored_statistics});
}

Operands lower_group_norm(Lowering& lowering) {
    const Shape& shape = lowering.input(0).shape;
    const Shape per_channel = channel_shape(lowering.input(0));
    const Index groups = lowering.integer("num_groups", shape[1]);
    const Operand normalised = normalise_groups(lowering, groups);
    return {scale_and_shift(lowering, reshape(normalised, shape), per_channel)};
}

Operands train_batch_norm(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const double momentum = lowering.real("momentum");
    const auto running = [&](Index number, const Operand& current) {
        const Operand& old = lowering.input(number);
        return add(lowering, scale(lowering, old, momentum),
                   scale(lowering, reshape(lowering.rounded(current), old.shape), 1 - momentum));
    };
    const Normalisation variance{
        .axes = batch_axes(x), .is_centred = true, .result = Normalisation::Result::variance};
    return {normalise_batch(lowering, stored_statistics), running(3, mean_over(lowering, x, batch_axes(x))),
            running(4, normalise(lowering, x, variance))};
}

Operands lower_batch_norm(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Shape per_channel = channel_shape(x);
    if (lowering.integer("training_mode") != 0) return train_batch_norm(lowering);
    require(lowering.node().outputs.size() == 1, "training needs opset 14 and training_mode");
    const Operand variance = reshape(lowering.input(4), per_channel);
    const Operand deviation = square_root(
        lowering, add(lowering, variance, lowering.scalar(lowering.real("epsilon"), variance.element)));
    const Operand centred = shift(lowering, x, reshape(lowering.input(3), per_channel), -1);
    return {scale_and_shift(lowering, divide(lowering, centred, deviation), per_channel)};
}

}  // namespace

Axes batch_axes(const Operand& x) {
    Axes axes = axes_between(0, x.rank());
    std::erase(axes, 1);
    return axes;
}

Operand normalise_batch(Lowering& lowering, const NormRoundings& roundings) {
    const Operand& x = lowering.input(0);
    const Operand normalised =
        normalise(lowering, x, {batch_axes(x), lowering.real("epsilon"), true, roundings});
    return scale_and_shift(lowering, normalised, channel_shape(x));
}

void add_norms(LoweringTable& table) {
    table["LayerNormalization"] = lower_layer_norm;
    table["RMSNormalization"] = [](Lowering& lowering) {
        return Operands{scaled_trailing_norm(lowering, trailing_norm(lowering, false))};
    };
    table["GroupNormalization"] = lower_group_norm;
    table["InstanceNormalization"] = lower_group_norm;
    table["BatchNormalization"] = lower_batch_norm;
}

}  // namespace nnbench::graph
