#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/graph/starter/dialect.hpp"
#include "cases/graph/starter/node_writer.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

using AxisList = std::vector<std::size_t>;

struct Fold {
    double initial;
    std::string_view step;  ///< Of the running value and a term.
};

constexpr Fold sum_fold{0, "{} + {}"};
constexpr Fold max_fold{-HUGE_VAL, "@max({}, {})"};
constexpr Fold min_fold{HUGE_VAL, "@min({}, {})"};
constexpr Fold product_fold{1, "{} * {}"};

AxisList axes_from(std::size_t first, const Lazy& x) {
    return std::views::iota(first, x.shape.size()) | std::ranges::to<std::vector>();
}

Integers with_ones(Integers shape, const AxisList& axes) {
    for (const std::size_t axis : axes) shape[axis] = 1;
    return shape;
}

void for_each_term(Writer& writer, const Integers& shape, std::span<const std::size_t> axes, Integers at,
                   const std::function<void(const Integers&)>& body) {
    if (axes.empty()) return body(at);
    writer.loop(shape[axes.front()], [&](const Integer& term) {
        at[axes.front()] = term;
        for_each_term(writer, shape, axes.subspan(1), at, body);
    });
}

/// It keeps the axes, with size 1.
Lazy folded(const NodeWriter& w, const Lazy& terms, const AxisList& axes, const Fold& fold,
            const std::string& name) {
    const auto element = [&writer = w.writer, x = w.stored(terms), axes, fold,
                          name](const Integers& coordinates) {
        std::string running = writer.variable(name, literal(fold.initial));
        for_each_term(writer, x.shape, axes, coordinates, [&](const Integers& term) {
            writer.assign(running, fmt::format(fmt::runtime(fold.step), running, x.at(term)));
        });
        return running;
    };
    Lazy made = w.make(with_ones(terms.shape, axes), element, name);
    made.has_loop = true;
    made.is_integer = terms.is_integer;
    return made;
}

Lazy mean_of(const NodeWriter& w, const Lazy& x, const AxisList& axes, const std::string& name) {
    Integer count = 1;
    for (const std::size_t axis : axes) count = count * x.shape[axis];
    return w.map("$0 / $1", {folded(w, x, axes, sum_fold, "sum"), w.list({count}, true)}, name);
}

struct Exponentials {
    Lazy peak, shifted, powers, sum;
};

Exponentials exponentials_of(const NodeWriter& w, const Lazy& logits, const AxisList& axes) {
    const Lazy x = w.stored(logits);
    const Lazy peak = w.stored(folded(w, x, axes, max_fold, "peak"));
    const Lazy shifted = w.map("$0 - $1", {x, peak}, "shifted");
    const Lazy powers = w.map("@exp($0)", {shifted}, "power");
    return {peak, shifted, powers, folded(w, powers, axes, sum_fold, "sum")};
}

Lazy without_axes(const NodeWriter& w, const Lazy& kept, const AxisList& axes) {
    if (w.integer("keepdims", 1) != 0) return kept;
    Integers shape;
    for (std::size_t axis = 0; axis < kept.shape.size(); ++axis) {
        if (!std::ranges::contains(axes, axis)) shape.push_back(kept.shape[axis]);
    }
    return w.reshape(kept, shape);
}

Lazy reduced_along(const NodeWriter& w, const AxisList& axes) {
    const std::string_view kind = std::string_view(w.node.type).substr(std::string_view("Reduce").size());
    const Lazy& x = w.input(0);
    const auto sum_of = [&](const char* term) {
        return folded(w, w.map(term, {x}, "term"), axes, sum_fold, "sum");
    };
    if (kind == "Max") return folded(w, x, axes, max_fold, "highest");
    if (kind == "Min") return folded(w, x, axes, min_fold, "lowest");
    if (kind == "Prod") return folded(w, x, axes, product_fold, "product");
    if (kind == "Mean") return mean_of(w, x, axes, "mean");
    if (kind == "L1") return sum_of("@max($0, -$0)");
    if (kind == "L2") return w.map("@sqrt($0)", {sum_of("$0 * $0")});
    if (kind == "SumSquare") return sum_of("$0 * $0");
    if (kind == "Sum") return sum_of("$0");
    const Exponentials parts = exponentials_of(w, x, axes);
    return w.map("$0 + @log($1)", {parts.peak, parts.sum});
}

Lazies write_reduction(const NodeWriter& w) {
    AxisList axes;
    for (const Index axis : w.integers("axes", 1)) axes.push_back(from_front(axis, w.input(0).rank()));
    if (axes.empty() && w.integer("noop_with_empty_axes") == 0) axes = axes_from(0, w.input(0));
    return {without_axes(w, reduced_along(w, axes), axes)};
}

Lazies write_arg_extreme(const NodeWriter& w) {
    const std::size_t axis = from_front(w.integer("axis"), w.input(0).rank());
    const Fold fold = w.node.type == "ArgMax" ? max_fold : min_fold;
    const std::string beats =
        fmt::format("{}{}", fold.initial < 0 ? '>' : '<', w.integer("select_last_index") != 0 ? "=" : "");
    Lazy found = w.make(with_ones(w.input(0).shape, {axis}),
                        [&writer = w.writer, x = w.stored(w.input(0)), axis, fold, beats](Integers at) {
                            const std::string best = writer.variable("best", literal(fold.initial));
                            std::string place = writer.variable("place", "0.0");
                            writer.loop(x.shape[axis], [&](const Integer& term) {
                                at[axis] = term;
                                const std::string value = x.at(at);
                                writer.assign(place, fmt::format("@pick({} {} {}, {}, {})", value, beats,
                                                                 best, writer.to_float(term), place));
                                writer.assign(best, fmt::format(fmt::runtime(fold.step), best, value));
                            });
                            return place;
                        });
    found.has_loop = found.is_integer = true;
    return {without_axes(w, found, {axis})};
}

Lazies write_softmax(const NodeWriter& w) {
    const std::size_t axis = from_front(w.integer("axis"), w.input(0).rank());
    // Before opset 13 it takes all axes from that one on.
    const Exponentials parts =
        exponentials_of(w, w.input(0), w.node.version < 13 ? axes_from(axis, w.input(0)) : AxisList{axis});
    if (w.node.type == "Softmax") return {w.map("$0 / $1", {parts.powers, parts.sum})};
    return {w.map("$0 - @log($1)", {parts.shifted, parts.sum})};
}

/// The normalised values, the mean if it is centred, and the reciprocal of the deviation.
Lazies normalised(const NodeWriter& w, const Lazy& input, const AxisList& axes, bool is_centred) {
    const Lazy x = w.stored(input);
    const Lazy mean = is_centred ? w.stored(mean_of(w, x, axes, "mean")) : w.scalar(0);
    const Lazy deviation = is_centred ? w.map("$0 - $1", {x, mean}, "deviation") : x;
    const Lazy variance = mean_of(w, w.map("$0 * $0", {deviation}, "square"), axes, "variance");
    const Lazy rstd = w.map("1.0 / @sqrt($0 + $1)", {variance, w.scalar(w.real("epsilon"))}, "rstd");
    return {w.map("$0 * $1", {deviation, rstd}, "normalised"), mean, rstd};
}

Lazies write_row_norm(const NodeWriter& w) {
    const Lazy& x = w.input(0);
    Lazies outputs = normalised(w, x, axes_from(from_front(w.integer("axis"), x.rank()), x),
                                w.node.type == "LayerNormalization");
    Lazies operands = w.inputs();
    operands.front() = outputs.front();
    outputs.front() = w.map(w.has_input(2) ? "$0 * $1 + $2" : "$0 * $1", operands);
    return outputs;
}

/// One of the inputs after the first, which has a value for each channel.
Lazy along_channels(const NodeWriter& w, std::size_t number) {
    Integers shape(w.input(0).rank() - 1, 1);
    shape.front() = w.input(number).shape.at(0);
    return w.reshape(w.input(number), shape);
}

Lazies write_group_norm(const NodeWriter& w) {
    const Lazy& x = w.input(0);
    const Index stated = w.integer("num_groups");
    if (stated > 0 && w.node.version < 21) throw RequestError("it is of an opset before 21");
    const Integer groups = stated > 0 ? stated : x.shape[1];
    const Lazy grouped =
        w.reshape(x, {x.shape[0], groups, x.shape[1] / groups * product(std::span(x.shape).subspan(2))});
    const Lazy unit = w.reshape(normalised(w, grouped, {2}, true).front(), x.shape);
    return {w.map("$0 * $1 + $2", {unit, along_channels(w, 1), along_channels(w, 2)})};
}

Lazies write_batch_norm(const NodeWriter& w) {
    if (w.integer("training_mode") != 0) throw RequestError("it is in training mode");
    return {w.map("($0 - $3) / @sqrt($4 + $5) * $1 + $2",
                  {w.input(0), along_channels(w, 1), along_channels(w, 2), along_channels(w, 3),
                   along_channels(w, 4), w.scalar(w.real("epsilon"))})};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
    for (const char* kind : {"Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"})
        rules[fmt::format("Reduce{}", kind)] = write_reduction;
    rules["GlobalAveragePool"] = [](const NodeWriter& w) -> Lazies {
        return {mean_of(w, w.input(0), axes_from(2, w.input(0)), "mean")};
    };
    rules["ArgMax"] = rules["ArgMin"] = write_arg_extreme;
    rules["Softmax"] = rules["LogSoftmax"] = write_softmax;
    rules["LayerNormalization"] = rules["RMSNormalization"] = write_row_norm;
    rules["GroupNormalization"] = rules["InstanceNormalization"] = write_group_norm;
    rules["BatchNormalization"] = write_batch_norm;
}

}  // namespace nnbench::graph::starter
