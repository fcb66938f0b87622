#include <fmt/ranges.h>

#include "cases/graph/starter/dialect.hpp"
#include "cases/graph/starter/node_writer.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

void add_term(Writer& writer, const std::string& sum, const std::string& left, const std::string& right) {
    writer.assign(sum, fmt::format("{} + {} * {}", sum, left, right));
}

/// Both have two axes or more.
Lazy matrix_product(const NodeWriter& w, const Lazy& left, const Lazy& right) {
    const auto batch_of = [](const Lazy& x) { return Integers(x.shape.begin(), x.shape.end() - 2); };
    Integers shape = w.broadcast(batch_of(left), batch_of(right));
    shape.insert(shape.end(), {left.shape.end()[-2], right.shape.back()});
    Lazy made =
        w.make(shape, [&writer = w.writer, a = w.stored(left), b = w.stored(right)](const Integers& at) {
            std::string sum = writer.variable("sum", "0.0");
            writer.loop(a.shape.back(), [&](const Integer& term) {
                Integers in_a = at;
                Integers in_b = at;
                in_a.back() = in_b.end()[-2] = term;
                const std::string factor = broadcast_at(a, in_a);
                add_term(writer, sum, factor, broadcast_at(b, in_b));
            });
            return sum;
        });
    made.has_loop = true;
    return made;
}

Lazies write_matmul(const NodeWriter& w) {
    const Lazy& a = w.input(0);
    const Lazy& b = w.input(1);
    const Lazy whole = matrix_product(w, a.rank() == 1 ? w.reshape(a, {1, a.shape[0]}) : a,
                                      b.rank() == 1 ? w.reshape(b, {b.shape[0], 1}) : b);
    Integers shape = whole.shape;
    if (a.rank() == 1) shape.erase(shape.end() - 2);
    if (b.rank() == 1) shape.pop_back();
    return {w.reshape(whole, shape)};
}

Lazies write_gemm(const NodeWriter& w) {
    const auto factor = [&](std::size_t number, std::string_view is_transposed) {
        Lazy x = w.stored(w.input(number));
        if (w.integer(is_transposed) == 0) return x;
        return w.make({x.shape[1], x.shape[0]}, [x](const Integers& at) { return x.at({at[1], at[0]}); });
    };
    const auto scaled = [&](std::string_view attribute, std::string_view operand) {
        return w.real(attribute, 1) == 1 ? std::string(operand)
                                         : fmt::format("{} * {}", literal(w.real(attribute)), operand);
    };
    const Lazy a = factor(0, "transA");
    const Lazy sum = matrix_product(w, a, factor(1, "transB"));
    if (!w.has_input(2)) return {w.map(scaled("alpha", "$0"), {sum})};
    return {w.map(scaled("alpha", "$0") + " + " + scaled("beta", "$1"), {sum, w.input(2)})};
}

struct ConvolutionWriter {
    Writer& writer;
    Lazy x, filter;
    std::vector<Index> strides, dilations, pads;
    Integer filters_in_group;

    std::string operator()(const Integers& at) const {
        std::string sum = writer.variable("sum", "0.0");
        const Integer group = filters_in_group == filter.shape[0] ? 0 : at[1] / filters_in_group;
        writer.loop(filter.shape[1], [&](const Integer& channel) {
            add_taps(sum, at, {at[0], writer.index(group * filter.shape[1] + channel)}, {at[1], channel}, {});
        });
        return sum;
    }

    /// Along the next axis. A place in the padding is clamped for its load, and then left out.
    void add_taps(const std::string& sum, const Integers& at, Integers in_x, Integers in_filter,
                  std::vector<std::string> inside) const {
        const std::size_t axis = in_x.size();
        if (axis == at.size()) {
            const std::string value = x.at(in_x);
            return add_term(writer, sum,
                            inside.empty()
                                ? value
                                : fmt::format("@pick({}, {}, 0.0)", fmt::join(inside, " @and "), value),
                            filter.at(in_filter));
        }
        const Index pad = pads[axis - 2];
        writer.loop(filter.shape[axis], [&](const Integer& tap) {
            Integer place = writer.index(at[axis] * strides[axis - 2] + tap * dilations[axis - 2]);
            if (pad > 0 || pads[axis - 2 + strides.size()] > 0) {
                inside.push_back(fmt::format("({0} >= {1}) @and ({0} < {2})", place.code, pad,
                                             (x.shape[axis] + pad).code));
                place = writer.index(
                    {fmt::format("@min(@max({0}, {1}) - {1}, {2} - 1)", place.code, pad, x.shape[axis].code),
                     ""});
            }
            in_x.push_back(place);
            in_filter.push_back(tap);
            add_taps(sum, at, in_x, in_filter, inside);
        });
    }
};

Lazies write_convolution(const NodeWriter& w) {
    if (w.text("auto_pad").starts_with("SAME")) throw RequestError("it has auto_pad");
    const std::size_t rank = w.input(0).shape.size() - 2;
    const auto along_axes = [&](std::string_view attribute, std::size_t count, Index otherwise) {
        std::vector<Index> values = w.integers(attribute);
        values.resize(count, otherwise);
        return values;
    };
    const ConvolutionWriter conv{w.writer,
                                 w.stored(w.input(0)),
                                 w.stored(w.input(1)),
                                 along_axes("strides", rank, 1),
                                 along_axes("dilations", rank, 1),
                                 along_axes("pads", 2 * rank, 0),
                                 w.input(1).shape[0] / w.integer("group", 1)};
    Integers shape{conv.x.shape[0], conv.filter.shape[0]};
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const Integer reach = (conv.filter.shape[2 + axis] - 1) * conv.dilations[axis] + 1;
        shape.push_back((conv.x.shape[2 + axis] + (conv.pads[axis] + conv.pads[rank + axis]) - reach) /
                            conv.strides[axis] +
                        1);
    }
    Lazy sum = w.make(shape, conv);
    sum.has_loop = true;
    if (!w.has_input(2)) return {sum};
    Integers bias_shape(rank + 1, 1);
    bias_shape.front() = shape[1];
    return {w.map("$0 + $1", {sum, w.reshape(w.input(2), bias_shape)})};
}

}  // namespace

void add_product_rules(Rules& rules) {
    rules["MatMul"] = write_matmul;
    rules["Gemm"] = write_gemm;
    rules["Conv"] = write_convolution;
}

}  // namespace nnbench::graph::starter
