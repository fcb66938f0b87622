#include <algorithm>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/contraction.hpp"
#include "references/graph/operators/move.hpp"
#include "references/matrix_product.hpp"

namespace nnbench::graph {
namespace {

struct BatchedProduct {
    Index rows;
    Index columns;
    Index terms;
    /// Which matrix of each factor goes into each of the result.
    Strided left_matrices;
    Strided right_matrices;

    Array operator()(Numbers left, Numbers right) const {
        constexpr Index tile_rows = 192;
        constexpr Index tile_columns = 192;
        const Positions lefts = left_matrices.positions();
        const Positions rights = right_matrices.positions();
        const Index down = ceil_div(rows, tile_rows);
        const Index across = ceil_div(columns, tile_columns);
        const Index tile_work = std::min(rows, tile_rows) * std::min(columns, tile_columns) * terms;
        Array sums(std::ssize(lefts) * rows * columns);
        parallel_for(
            std::ssize(lefts) * down * across, ceil_div(element_grain, tile_work),
            [&](Index begin, Index end) {
                Array tile(std::min(rows, tile_rows) * std::min(columns, tile_columns));
                for (Index number = begin; number < end; ++number) {
                    const Index matrix = number / (down * across);
                    const Index row = number / across % down * tile_rows;
                    const Index column = number % across * tile_columns;
                    const Index height = std::min(tile_rows, rows - row);
                    const Index width = std::min(tile_columns, columns - column);
                    // The product of the transposes is column-major, and so is the row-major product.
                    multiply_matrices(
                        {&right[rights[matrix] * terms * columns + column], width, terms, 1, columns},
                        {&left[(lefts[matrix] * rows + row) * terms], terms, height, 1, terms}, tile.data(),
                        OldSums::replaced);
                    for (Index line = 0; line < height; ++line)
                        std::copy_n(&tile[line * width], width,
                                    &sums[(matrix * rows + row + line) * columns + column]);
                }
            });
        return sums;
    }
};

Operands lower_matmul(Lowering& lowering) {
    Operand left = lowering.input(0);
    Operand right = lowering.input(1);
    if (left.rank() < 2) left = reshape(left, {1, left.count()});
    if (right.rank() < 2) right = reshape(right, {right.count(), 1});
    return {reshape(multiply_batches(lowering, left, right), lowering.output().shape)};
}

Operands lower_gemm(Lowering& lowering) {
    const auto factor = [&](Index number, std::string_view is_transposed) {
        const Operand& x = lowering.input(number);
        require(x.rank() == 2, "it needs matrices");
        return lowering.integer(is_transposed) != 0 ? transpose(lowering, x, {1, 0}) : x;
    };
    const Operand left = factor(0, "transA");
    const Operand product =
        scale(lowering, multiply_batches(lowering, left, factor(1, "transB")), lowering.real("alpha"));
    if (!lowering.has_input(2)) return {product};
    return {add_bias(lowering, product, scale(lowering, lowering.input(2), lowering.real("beta")),
                     left.shape[1])};
}

}  // namespace

Operand multiply_batches(Lowering& lowering, const Operand& left, const Operand& right, FactorRoles roles) {
    const Index terms = left.shape.back();
    if (terms != right.shape[right.rank() - 2])
        throw RequestError(fmt::format("the shapes {} and {} cannot be multiplied", left.shape, right.shape));
    const auto batch_of = [](const Operand& x) { return Shape(x.shape.begin(), x.shape.end() - 2); };
    // A batch of matrices, as attention's keys are, is data.
    const Operand& weight = lowering.is_input(right) || !lowering.is_input(left) ? right : left;
    if (roles == FactorRoles::inferred && element_count(batch_of(weight)) == 1)
        lowering.note(weight, {.role = InputUse::Role::weight, .fan_in = terms});

    const Shape batch = broadcast_shape(batch_of(left), batch_of(right));
    BatchedProduct product{left.shape[left.rank() - 2], right.shape.back(), terms,
                           Strided::broadcast(batch_of(left), batch),
                           Strided::broadcast(batch_of(right), batch)};
    Shape shape = batch;
    shape.insert(shape.end(), {product.rows, product.columns});
    if (element_count(batch_of(right)) == 1) {
        product.rows *= element_count(batch);
        product.left_matrices = product.right_matrices = {};
    }
    const double flops = 2 * static_cast<double>(element_count(shape)) * static_cast<double>(terms);
    return contract(lowering, left, right, {shape, terms, flops}, product);
}

void add_matrix_products(LoweringTable& table) {
    table["MatMul"] = lower_matmul;
    table["Gemm"] = lower_gemm;
}

}  // namespace nnbench::graph
