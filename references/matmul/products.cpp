#include "references/matmul/products.hpp"

#include <algorithm>

#include <Eigen/Core>

#include "references/sampling.hpp"

namespace nnbench::matmul {
namespace {

using Matrix = Eigen::MatrixXd;

constexpr Index block_lines = 384;
constexpr Index block_terms = 256;

IndexRange piece_from(Index first, Index most, Index end) {
    return {first, std::min(first + most, end)};
}

/// Sets `block` to part of one factor, with a row for each line and a column for each term.
void load_block(const HostTensor& tensor, const Operand& operand, Index batch, IndexRange lines,
                IndexRange terms, Matrix& block) {
    block.resize(lines.size(), terms.size());
    if (!operand.is_k_major) {
        for (Index term = 0; term < terms.size(); ++term) {
            tensor.load(operand.index(batch, lines.begin, terms.begin + term),
                        std::span(&block(0, term), lines.size()));
        }
        return;
    }
    // A cache line of each column is written at once.
    constexpr Index together = 8;
    Eigen::Matrix<double, block_terms, together> run;
    for (Index first = 0; first < lines.size(); first += together) {
        const Index count = std::min(together, lines.size() - first);
        for (Index line = 0; line < count; ++line) {
            tensor.load(operand.index(batch, lines.begin + first + line, terms.begin),
                        std::span(&run(0, line), terms.size()));
        }
        block.middleRows(first, count) = run.topLeftCorner(terms.size(), count).transpose();
    }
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
        Matrix a;
        Matrix b;
        for (const auto& [batch, rows, columns, position] : std::span(blocks).subspan(begin, end - begin)) {
            // Eigen's columns are the rows of c.
            Eigen::Map<Matrix, 0, Eigen::OuterStride<>> sums(&values[position], columns.size(), rows.size(),
                                                             Eigen::OuterStride<>(shape.n));
            for (Index column = 0; column < columns.size(); ++column)
                sums.row(column).setConstant(inputs.bias_at(columns.begin + column));
            for (Index first = 0; first < shape.k; first += block_terms) {
                const IndexRange terms = piece_from(first, block_terms, shape.k);
                load_block(*inputs.a, shape.a(), batch, rows, terms, a);
                load_block(*inputs.b, shape.b(), batch, columns, terms, b);
                sums.noalias() += b * a.transpose();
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
    Eigen::VectorXd weighted_b = Eigen::VectorXd::Zero(shape.batch * shape.k);
    const Index term_blocks = ceil_div(shape.k, block_terms);
    parallel_for(shape.batch * term_blocks, 1, [&](Index task, Index /*end*/) {
        const Index batch = task / term_blocks;
        const IndexRange terms = piece_from(task % term_blocks * block_terms, block_terms, shape.k);
        Matrix b;
        for (Index first = 0; first < shape.n; first += block_lines) {
            load_block(*inputs.b, shape.b(), batch, piece_from(first, block_lines, shape.n), terms, b);
            const Eigen::Map<const Eigen::VectorXd> own(&weights[first], b.rows());
            for (Index term = 0; term < terms.size(); ++term)
                weighted_b[batch * shape.k + terms.begin + term] += b.col(term).dot(own);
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
        Eigen::Map<Eigen::VectorXd> own(&sums[batch * shape.m + rows.begin], rows.size());
        Matrix a;
        for (Index first = 0; first < shape.k; first += block_terms) {
            load_block(*inputs.a, shape.a(), batch, rows, piece_from(first, block_terms, shape.k), a);
            for (Index term = 0; term < a.cols(); ++term)
                own += a.col(term) * weighted_b[batch * shape.k + first + term];
        }
    });
    return sums;
}

}  // namespace nnbench::matmul
