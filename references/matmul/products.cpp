#include "references/matmul/products.hpp"

#include <algorithm>

#include "references/matrix_product.hpp"
#include "references/sampling.hpp"

namespace nnbench::matmul {
namespace {

constexpr Index block_lines = 384;
constexpr Index block_terms = 256;

IndexRange piece_from(Index first, Index most, Index end) {
    return {first, std::min(first + most, end)};
}

/// Part of one factor, with a row for each line and a column for each term. It lives in `storage`.
StridedMatrix load_block(const HostTensor& tensor, const Operand& operand, Index batch, IndexRange lines,
                         IndexRange terms, std::vector<double>& storage) {
    const Operand block{lines.size(), terms.size(), operand.is_k_major};
    storage.resize(block.lines * block.terms);
    for (Index first = 0; first < std::ssize(storage); first += block.pitch()) {
        const Operand::Place at = block.place(first);
        tensor.load(operand.index(batch, lines.begin + at.line, terms.begin + at.term),
                    std::span(storage).subspan(first, block.pitch()));
    }
    return {storage.data(), block.lines, block.terms, block.index(0, 1, 0), block.index(0, 0, 1)};
}

StridedMatrix transposed(const StridedMatrix& matrix) {
    return {matrix.data, matrix.columns, matrix.rows, matrix.column_step, matrix.row_step};
}

StridedMatrix column_vector(const double* values, Index size) {
    return {values, size, 1, 1, size};
}

/// A rectangle of c, and where its first value goes. Its rows lie n apart.
struct OutputBlock {
    Index batch;
    IndexRange rows;
    IndexRange columns;
    Index position;
};

std::vector<OutputBlock> output_blocks(const Shape& shape, const std::vector<IndexRange>& ranges) {
    // Few rows make narrow blocks cheap, and the cores need enough of them.
    const Index most_columns = shape.m >= block_lines ? block_lines : block_lines / 4;
    std::vector<OutputBlock> blocks;
    Index position = 0;
    for (const IndexRange& range : ranges) {
        for (Index element = range.begin; element < range.end;) {
            const Index row = element / shape.n % shape.m;
            const IndexRange columns = piece_from(element % shape.n, range.end - element, shape.n);
            const Index whole_rows = columns.size() == shape.n ? (range.end - element) / shape.n : 1;
            const IndexRange rows = piece_from(row, std::min(whole_rows, block_lines), shape.m);
            for (Index column = columns.begin; column < columns.end; column += most_columns) {
                blocks.push_back({element / shape.n / shape.m, rows,
                                  piece_from(column, most_columns, columns.end),
                                  position + column - columns.begin});
            }
            element += rows.size() * columns.size();
            position += rows.size() * columns.size();
        }
    }
    return blocks;
}

}  // namespace

HostArray<double> affine_values(const Inputs& inputs, const std::vector<IndexRange>& ranges) {
    const Shape& shape = inputs.shape;
    const std::vector<OutputBlock> blocks = output_blocks(shape, ranges);
    HostArray<double> values(total_size(ranges));
    const Index grain = ceil_div(element_grain, std::ssize(values) / std::ssize(blocks) * shape.k);
    parallel_for(std::ssize(blocks), grain, [&](Index begin, Index end) {
        std::vector<double> a;
        std::vector<double> b;
        std::vector<double> sums;
        for (const auto& [batch, rows, columns, position] : std::span(blocks).subspan(begin, end - begin)) {
            // Column-major sums of bᵀ·aᵀ are the rows of c.
            sums.assign(rows.size() * columns.size(), 0);
            for (Index first = 0; first < shape.k; first += block_terms) {
                const IndexRange terms = piece_from(first, block_terms, shape.k);
                multiply_matrices(load_block(*inputs.b, shape.b(), batch, columns, terms, b),
                                  transposed(load_block(*inputs.a, shape.a(), batch, rows, terms, a)),
                                  sums.data(), OldSums::added_to);
            }
            for (Index row = 0; row < rows.size(); ++row) {
                for (Index column = 0; column < columns.size(); ++column) {
                    values[position + row * shape.n + column] =
                        sums[row * columns.size() + column] + inputs.bias_at(columns.begin + column);
                }
            }
        }
    });
    return values;
}

double affine_value(const Inputs& inputs, Index element) {
    const Shape& shape = inputs.shape;
    const Index column = element % shape.n;
    const Index row = element / shape.n % shape.m;
    const Index batch = element / shape.n / shape.m;
    double sum = inputs.bias_at(column);
    for (Index term = 0; term < shape.k; ++term)
        sum += (*inputs.a)[shape.a().index(batch, row, term)] *
               (*inputs.b)[shape.b().index(batch, column, term)];
    return sum;
}

std::vector<double> weighted_rows(const Inputs& inputs, std::span<const double> weights) {
    const Shape& shape = inputs.shape;
    std::vector<double> weighted_b(shape.batch * shape.k);
    const Index term_blocks = ceil_div(shape.k, block_terms);
    parallel_for(shape.batch * term_blocks, 1, [&](Index task, Index /*end*/) {
        const Index batch = task / term_blocks;
        const IndexRange terms = piece_from(task % term_blocks * block_terms, block_terms, shape.k);
        std::vector<double> b;
        for (Index first = 0; first < shape.n; first += block_lines) {
            const IndexRange columns = piece_from(first, block_lines, shape.n);
            multiply_matrices(transposed(load_block(*inputs.b, shape.b(), batch, columns, terms, b)),
                              column_vector(&weights[first], columns.size()),
                              &weighted_b[batch * shape.k + terms.begin], OldSums::added_to);
        }
    });

    double weighted_bias = 0;
    for (Index column = 0; column < shape.n; ++column)
        weighted_bias += weights[column] * inputs.bias_at(column);
    std::vector<double> sums(shape.batch * shape.m, weighted_bias);
    const Index row_blocks = ceil_div(shape.m, block_lines);
    parallel_for(shape.batch * row_blocks, 1, [&](Index task, Index /*end*/) {
        const Index batch = task / row_blocks;
        const IndexRange rows = piece_from(task % row_blocks * block_lines, block_lines, shape.m);
        std::vector<double> a;
        for (Index first = 0; first < shape.k; first += block_terms) {
            const IndexRange terms = piece_from(first, block_terms, shape.k);
            multiply_matrices(load_block(*inputs.a, shape.a(), batch, rows, terms, a),
                              column_vector(&weighted_b[batch * shape.k + first], terms.size()),
                              &sums[batch * shape.m + rows.begin], OldSums::added_to);
        }
    });
    return sums;
}

}  // namespace nnbench::matmul
