#include "references/matmul/reference.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "references/matmul/products.hpp"
#include "references/pieces.hpp"
#include "references/projection.hpp"
#include "references/rules/contraction.hpp"
#include "references/rules/map.hpp"
#include "references/sampling.hpp"

namespace nnbench::matmul {
namespace {

using rules::Bounded;

/// What the bound needs to know of a row of a, or a column of b.
struct Line {
    rules::Magnitudes magnitudes;
    bool has_integers = false;  ///< Only such as a factor holds.
};

bool is_exact_integer(double value, const NumberFormat& format) {
    return value == std::nearbyint(value) && std::abs(value) <= static_cast<double>(format.integer_range());
}

std::vector<Line> lines_of(const HostTensor& tensor, const Operand& operand, const Promise& promise) {
    const rules::Factor factor(promise, tensor.spec().dtype);
    std::vector<Line> lines(tensor.elements() / operand.terms);
    parallel_for(std::ssize(lines), ceil_div(element_grain, operand.terms), [&](Index begin, Index end) {
        std::vector<double> values(operand.terms);
        for (Index line = begin; line < end; ++line) {
            const Index first = operand.index(line / operand.lines, line % operand.lines, 0);
            if (operand.is_k_major) {
                tensor.load(first, values);
            } else {
                for (Index term = 0; term < operand.terms; ++term)
                    values[term] = tensor[first + term * operand.lines];
            }
            lines[line] = {rules::Magnitudes::of(values, factor),
                           std::ranges::all_of(
                               values, [&](double value) { return is_exact_integer(value, factor.format); })};
        }
    });
    return lines;
}

Bounded<> activate(Activation activation, const NumberFormat& format, const Bounded<>& x) {
    switch (activation) {
        case Activation::identity:
            return x;
        case Activation::relu:
            return rules::relu(x);
        case Activation::swish:
            return rules::swish(format, x);
        case Activation::gelu:
            return rules::gelu(format, x);
        case Activation::gelu_tanh:
            return rules::gelu_tanh(format, x);
    }
    std::unreachable();
}

/// The bound on one element.
class ElementBound {
public:
    ElementBound(const Case& problem, const Promise& promise)
        : shape_(Shape::of(problem)),
          formats_(formats_of(promise, problem.dtype)),
          output_(format_of(problem.tensor("c").dtype)),
          contraction_(promise, problem.tensor("a").dtype, problem.tensor("b").dtype,
                       shape_.k + Index{shape_.bias}) {}

    [[nodiscard]] double operator()(double affine, double bias, const Line& row, const Line& column) const {
        Bounded<> x{affine, 0};
        if (!has_exact_sum(bias, row, column)) {
            x = contraction_.with_bias(contraction_.dot(affine - bias, row.magnitudes, column.magnitudes),
                                       bias);
        }
        // The bias and the activation may each be a pass of their own, over what the pass before has stored.
        if (shape_.bias) x.error = stored_between({affine - bias, x.error}).error;
        if (!shape_.keeps_integers()) x = stored_between(x);
        return rules::store(output_, activate(shape_.activation, formats_.accumulator, x)).error;
    }

private:
    /// Integers whose every partial sum the accumulator holds.
    [[nodiscard]] bool has_exact_sum(double bias, const Line& row, const Line& column) const {
        if (!row.has_integers || !column.has_integers || !is_exact_integer(bias, formats_.factors))
            return false;
        const rules::Magnitudes& a = row.magnitudes;
        const rules::Magnitudes& b = column.magnitudes;
        return std::min(a.sum * b.largest, a.largest * b.sum) + std::abs(bias) <=
               static_cast<double>(formats_.accumulator.integer_range());
    }

    [[nodiscard]] Bounded<> stored_between(const Bounded<>& x) const {
        if (x.error == 0 && is_exact_integer(x.value, formats_.intermediates)) return x;
        return rules::narrow(formats_.accumulator, formats_.intermediates, x);
    }

    Shape shape_;
    PromisedFormats formats_;
    NumberFormat output_;
    rules::Contraction contraction_;
};

HostArray<float> bounds_of(const Case& problem, const Inputs& inputs, const Promise& promise,
                           const std::vector<IndexRange>& ranges, std::span<const double> affine) {
    const Shape& shape = inputs.shape;
    const std::vector<Line> rows = lines_of(*inputs.a, shape.a(), promise);
    const std::vector<Line> columns = lines_of(*inputs.b, shape.b(), promise);
    const ElementBound bound(problem, promise);
    HostArray<float> bounds(affine.size());
    for_each_piece(ranges, [&](const Piece& piece) {
        for (Index done = 0; done < piece.size;) {
            const Index row = (piece.first + done) / shape.n;
            const Line* const own_columns = &columns[row / shape.m * shape.n];
            for (Index column = (piece.first + done) % shape.n; column < shape.n && done < piece.size;
                 ++column, ++done) {
                bounds[piece.position + done] = static_cast<float>(bound(
                    affine[piece.position + done], inputs.bias_at(column), rows[row], own_columns[column]));
            }
        }
    });
    return bounds;
}

}  // namespace

Reference reference(const Case& problem, const Tensors& inputs, Noise noise, bool samples) {
    constexpr Index sampled_run = 512;
    const Shape shape = Shape::of(problem);
    const Inputs tensors{shape, &inputs.at("a"), &inputs.at("b"), shape.bias ? &inputs.at("bias") : nullptr};
    Expected c{.tensor = "c", .ranges = {{0, shape.outputs()}}};
    if (samples)
        c.ranges = sample_units(shape.outputs(), {size_of(problem.tensor("c").dtype)}, sampled_run, noise);
    c.values = affine_values(tensors, c.ranges);

    std::shared_ptr<const HostArray<double>> affine;
    if (shape.activation != Activation::identity) {
        affine = std::make_shared<const HostArray<double>>(c.values);
        parallel_for(std::ssize(c.values), element_grain, [&](Index begin, Index end) {
            for (double& value : std::span(c.values).subspan(begin, end - begin))
                value = activate(shape.activation, format_of(DType::f32), rules::exact(value)).value;
        });
    } else if (samples) {
        c.find_mismatches =
            projection_check({.outer = shape.batch * shape.m, .length = shape.n}, noise,
                             std::bind_front(weighted_rows, tensors), std::bind_front(affine_value, tensors));
    }

    Reference made;
    made.outputs.push_back(std::move(c));
    made.bounds = [problem, tensors, affine](const Promise& promise, const std::vector<Expected>& outputs) {
        const Expected& own = outputs.front();
        Bounds bounds;
        bounds.push_back(bounds_of(problem, tensors, promise, own.ranges, affine ? *affine : own.values));
        return bounds;
    };
    return made;
}

}  // namespace nnbench::matmul
