#include "references/attention/reference.hpp"

#include <limits>
#include <memory>

#include <Eigen/Core>

#include "references/attention/solution.hpp"
#include "references/matrix_product.hpp"
#include "references/rules/elementwise.hpp"
#include "references/sampling.hpp"

namespace nnbench::attention {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Keys are widened this many at a time, and stay in the cache for their product.
constexpr Index key_chunk = 256;

/// The keys from `first` on, one to a column, in the first rows of `columns`.
void load_keys(const Shape& shape, const HostTensor& tensor, Index key_head, Index first, Index count,
               Eigen::MatrixXd& columns) {
    for (Index key = 0; key < count; ++key)
        tensor.load(shape.key_start(key_head, first + key), std::span(&columns(0, key), shape.dim));
}

/// A column for each row, as far as the last one admits keys.
Eigen::MatrixXd scores_of(const Solution& solution, Index key_head, const std::vector<Row>& rows) {
    const Shape& shape = solution.shape;
    const Index keys = shape.admitted(rows.back().query);
    Eigen::MatrixXd queries(shape.dim, std::ssize(rows));
    for (Index row = 0; row < queries.cols(); ++row)
        solution.inputs->at("q").load(rows[row].start, std::span(&queries(0, row), shape.dim));
    Eigen::MatrixXd scores(keys, queries.cols());
    Eigen::MatrixXd chunk(shape.dim, std::min(keys, key_chunk));
    Eigen::MatrixXd products;
    for (Index first = 0; first < keys; first += key_chunk) {
        const Index count = std::min(key_chunk, keys - first);
        load_keys(shape, solution.inputs->at("k"), key_head, first, count, chunk);
        products.resize(count, queries.cols());
        multiply_matrices(StridedMatrix::of(chunk.leftCols(count).transpose()), StridedMatrix::of(queries),
                          products.data(), OldSums::replaced);
        scores.middleRows(first, count) = products;
    }
    return scores;
}

/// Replaces the products of the admitted keys with their probabilities.
Softmax apply_softmax(Eigen::Map<Eigen::ArrayXd> values, double scale) {
    const double highest = values.maxCoeff();
    Softmax softmax{.maximum = scale * highest,
                    .largest_score = scale * std::max(highest, -values.minCoeff())};
    values = rules::each::exp((values - highest) * scale);
    softmax.total = values.sum();
    softmax.faint_share = (values < faint_weight).select(values, 0.0).sum() / softmax.total;
    values *= 1 / softmax.total;
    return softmax;
}

/// For each column of probabilities, Σ p·v and below it Σ p·|v|.
Eigen::MatrixXd weighted_values(const Solution& solution, Index key_head,
                                const Eigen::MatrixXd& probabilities) {
    const Index dim = solution.shape.dim;
    const Index keys = probabilities.rows();
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(2 * dim, probabilities.cols());
    Eigen::MatrixXd chunk(2 * dim, std::min(keys, key_chunk));
    for (Index first = 0; first < keys; first += key_chunk) {
        const Index count = std::min(key_chunk, keys - first);
        load_keys(solution.shape, solution.inputs->at("v"), key_head, first, count, chunk);
        chunk.bottomRows(dim) = chunk.topRows(dim).cwiseAbs();
        multiply_matrices(StridedMatrix::of(chunk.leftCols(count)),
                          StridedMatrix::of(probabilities.middleRows(first, count)), sums.data(),
                          OldSums::added_to);
    }
    return sums;
}

void solve_block(Solution& solution, Index key_head, const std::vector<Row>& rows, Expected& o,
                 Expected& lse) {
    const Shape& shape = solution.shape;
    Eigen::MatrixXd scores = scores_of(solution, key_head, rows);
    for (Index column = 0; column < scores.cols(); ++column) {
        const Row& row = rows[column];
        const Index admitted = shape.admitted(row.query);
        Softmax& softmax = solution.softmax[row.position];
        if (admitted > 0) softmax = apply_softmax({&scores(0, column), admitted}, shape.scale);
        scores.col(column).tail(scores.rows() - admitted).setZero();
        lse.values[row.lse_position] = admitted > 0 ? softmax.maximum + std::log(softmax.total) : -infinity;
    }
    const Eigen::MatrixXd sums = weighted_values(solution, key_head, scores);
    for (Index column = 0; column < sums.cols(); ++column) {
        const Index first = rows[column].position * shape.dim;
        for (Index at = 0; at < shape.dim; ++at) {
            o.values[first + at] = sums(at, column);
            solution.magnitudes[first + at] = static_cast<float>(sums(shape.dim + at, column));
        }
    }
}

std::vector<IndexRange> checked_tokens(const Case& problem, const Shape& shape, Noise noise) {
    const Index tokens = shape.batch * shape.queries;
    if (!is_sampled(problem)) return {{0, tokens}};
    const Index token_bytes = problem.tensor("o").bytes() / tokens;
    const Index key_bytes = std::max<Index>(problem.tensor("k").bytes() / tokens, 1);
    return sample_units(tokens, {token_bytes, key_bytes}, 3, noise);
}

}  // namespace

Reference reference(const Case& problem, const Tensors& inputs, Noise noise) {
    constexpr Index most_scores = Index{1} << 21;
    const Shape shape(problem);
    RowList list(shape, checked_tokens(problem, shape, noise));
    const Index count = list.size();
    Reference result;
    result.outputs.push_back({"o", list.o_ranges(), HostArray<double>(count * shape.dim)});
    result.outputs.push_back({"lse", list.lse_ranges(), HostArray<double>(count)});
    const auto solution = std::make_shared<Solution>(Solution{
        shape, std::move(list), &inputs, std::vector<Softmax>(count), HostArray<float>(count * shape.dim)});

    Expected& lse = result.outputs[1];
    solution->rows.for_each_block(std::clamp<Index>(most_scores / shape.keys, 1, 128),
                                  [&](Index key_head, const std::vector<Row>& rows) {
                                      solve_block(*solution, key_head, rows, result.outputs[0], lse);
                                  });
    // FlashAttention gives +∞ for a row with no key, and PyTorch −∞.
    for (Index at = 0; at < count; ++at) {
        if (lse.values[at] == -infinity) lse.alternatives.push_back({at, infinity});
    }
    result.bounds = [&problem, solution](const Promise& promise, const std::vector<Expected>& outputs) {
        return error_bounds(problem, *solution, promise, outputs);
    };
    return result;
}

}  // namespace nnbench::attention
