#include "references/norm/reference.hpp"

#include <memory>

#include <Eigen/Core>

#include "references/norm/form.hpp"
#include "references/norm/optional_input.hpp"
#include "references/norm/statistics.hpp"
#include "references/pieces.hpp"
#include "references/rules/map.hpp"
#include "references/sampling.hpp"

namespace nnbench::norm {
namespace {

using Values = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, Piece::capacity>;

/// The groups of every sample that has an element in `elements`.
std::vector<IndexRange> groups_under(const Shape& shape, std::vector<IndexRange> elements) {
    for (IndexRange& range : elements) {
        range = {range.begin / shape.sample_size() * shape.groups,
                 ceil_div(range.end, shape.sample_size()) * shape.groups};
    }
    return merge_ranges(std::move(elements));
}

class Solution {
public:
    Solution(const Case& problem, const Tensors& inputs, std::vector<IndexRange> elements)
        : shape_(shape_of(problem)),
          form_(form_of(problem)),
          x_(inputs.at("x")),
          gamma_(inputs, "gamma", 1),
          beta_(inputs, "beta", 0),
          y_format_(format_of(problem.tensor("y").dtype)),
          mean_format_(format_of(form_.is_centred ? problem.tensor("mean").dtype : DType::f32)),
          rstd_format_(format_of(problem.tensor("rstd").dtype)),
          elements_(std::move(elements)),
          group_ranges_(groups_under(shape_, elements_)) {
        for (const IndexRange& range : group_ranges_) {
            for (Index group = range.begin; group < range.end; ++group) groups_.push_back(group);
        }
        statistics_.resize(groups_.size());
        for_each_group([&](Index slot) {
            statistics_[slot] = group_statistics(shape_, x_, groups_[slot], form_.is_centred);
        });
    }

    [[nodiscard]] std::vector<Expected> outputs() const {
        std::vector<Expected> all;
        all.push_back({"y", elements_, HostArray<double>(total_size(elements_))});
        all.push_back({"mean", group_ranges_});
        all.push_back({"rstd", group_ranges_});
        for (const Statistics& group : statistics_) {
            all[1].values.push_back(group.mean);
            all[2].values.push_back(group.rstd);
        }
        for_each_piece(elements_, [&](const Piece& piece) {
            const Values u = preactivations(piece, [](auto&&...) {});
            Values::Map(&all[0].values[piece.position], piece.size) =
                form_.has_swish ? Values(u * rules::each::sigmoid(u)) : u;
        });
        if (!form_.is_centred) all.erase(all.begin() + 1);
        return all;
    }

    [[nodiscard]] Bounds bounds(const Promise& promise, const Expected& y) const {
        const NumberFormat accumulator = formats_of(promise, x_.spec().dtype).accumulator;
        Bounds all;
        for (const std::size_t size : {y.values.size(), groups_.size(), groups_.size()})
            all.emplace_back(size);
        std::vector<StatisticsError> errors(groups_.size());
        for_each_group([&](Index slot) {
            const Statistics& exact = statistics_[slot];
            errors[slot] = statistics_error(shape_, x_, groups_[slot], exact, accumulator);
            all[1][slot] = static_cast<float>(
                rules::narrow<double>(accumulator, mean_format_, {exact.mean, errors[slot].mean}).error);
            all[2][slot] = static_cast<float>(
                rules::narrow<double>(accumulator, rstd_format_, {exact.rstd, errors[slot].rstd}).error);
        });
        for_each_piece(elements_, [&](const Piece& piece) {
            const auto u =
                bounded_preactivations(piece, errors, accumulator, format_of(promise.intermediates));
            const rules::Bounded<Values> activated{
                Values::Map(&y.values[piece.position], piece.size),
                form_.has_swish ? rules::swish_error(accumulator, u) : u.error};
            Eigen::ArrayXf::Map(&all[0][piece.position], piece.size) =
                rules::store(y_format_, activated).error.cast<float>();
        });
        if (!form_.is_centred) all.erase(all.begin() + 1);
        return all;
    }

private:
    template <typename Work>
    void for_each_group(const Work& work) const {
        parallel_for(std::ssize(groups_), ceil_div(element_grain, shape_.group_size()),
                     [&](Index begin, Index end) {
                         for (Index slot = begin; slot < end; ++slot) work(slot);
                     });
    }

    /// A piece of u. It also calls `visit(i, slot, x, gamma, beta)` with the operands of each element.
    template <typename Visit>
    [[nodiscard]] Values preactivations(const Piece& piece, const Visit& visit) const {
        Values values(piece.size);
        x_.load(piece.first, std::span(values.data(), piece.size));
        Cursor cursor(shape_, piece.first);
        // The groups under one piece are consecutive in `groups_`.
        const Index skipped =
            cursor.group() - (std::ranges::lower_bound(groups_, cursor.group()) - groups_.begin());
        for (Index i = 0; i < piece.size; ++i, cursor.advance()) {
            const Index slot = cursor.group() - skipped;
            const double gamma = gamma_[cursor.channel()];
            const double beta = beta_[cursor.channel()];
            visit(i, slot, values[i], gamma, beta);
            values[i] = gamma * (values[i] - statistics_[slot].mean) * statistics_[slot].rstd + beta;
        }
        return values;
    }

    /// `passed` is what the normalised x and u may be rounded to.
    [[nodiscard]] rules::Bounded<Values> bounded_preactivations(const Piece& piece,
                                                                const std::vector<StatisticsError>& errors,
                                                                const NumberFormat& accumulator,
                                                                const NumberFormat& passed) const {
        const double step = accumulator.step();
        Values u_error(piece.size);
        const Values u = preactivations(piece, [&](Index i, Index slot, double x, double gamma, double beta) {
            const Statistics& exact = statistics_[slot];
            const StatisticsError& error = errors[slot];
            // The mean counts among the roundings, since a kernel may fold it into x·scale + shift.
            const rules::Bounded<> deviation{
                x - exact.mean, error.mean + exact.denormal +
                                    step * (5 * std::abs(x - exact.mean) + 3 * std::abs(exact.mean))};
            const auto normalised = rules::narrow(
                accumulator, passed, rules::product<double>(deviation, {exact.rstd, error.rstd}));
            u_error[i] = rules::product(rules::load(gamma_.format(), gamma), normalised).error +
                         rules::load(beta_.format(), beta).error + 2 * step * std::abs(beta);
        });
        return rules::narrow<Values>(accumulator, passed, {u, u_error});
    }

    Shape shape_;
    Form form_;
    const HostTensor& x_;
    OptionalInput gamma_;
    OptionalInput beta_;
    NumberFormat y_format_;
    NumberFormat mean_format_;
    NumberFormat rstd_format_;
    std::vector<IndexRange> elements_;
    std::vector<IndexRange> group_ranges_;
    std::vector<Index> groups_;  ///< Those in `group_ranges_`. A slot is a position in this list.
    std::vector<Statistics> statistics_;
};

}  // namespace

std::vector<IndexRange> checked_elements(const Case& problem, std::string_view output, Noise noise) {
    constexpr Index sample_run = 16'384;
    const Index count = shape_of(problem).elements();
    if (!is_sampled(problem)) return {{0, count}};
    return sample_units(count, {size_of(problem.tensor("x").dtype), size_of(problem.tensor(output).dtype)},
                        sample_run, noise);
}

Reference reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const auto solution =
        std::make_shared<const Solution>(problem, inputs, checked_elements(problem, "y", noise));
    return {solution->outputs(), [solution](const Promise& promise, const std::vector<Expected>& outputs) {
                return solution->bounds(promise, outputs.front());
            }};
}

}  // namespace nnbench::norm
