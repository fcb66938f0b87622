#include "references/norm/reference.hpp"

#include <memory>

#include <Eigen/Core>

#include "references/norm/form.hpp"
#include "references/norm/optional_input.hpp"
#include "references/norm/statistics.hpp"
#include "references/pieces.hpp"
#include "references/rules/lanes.hpp"
#include "references/rules/map.hpp"
#include "references/sampling.hpp"

namespace nnbench::norm {
namespace {

using rules::Lanes;
using Values = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, Piece::capacity>;

/// The groups of every sample that has an element in `elements`.
std::vector<IndexRange> groups_under(const Shape& shape, std::vector<IndexRange> elements) {
    for (IndexRange& range : elements) {
        range = {range.begin / shape.sample_size() * shape.groups,
                 ceil_div(range.end, shape.sample_size()) * shape.groups};
    }
    return merge_ranges(std::move(elements));
}

/// The value of each element's channel.
Values by_element(const Shape& shape, const OptionalInput& input, const Piece& piece) {
    Values values(piece.size);
    const Index run = shape.channels_last ? shape.channels : shape.spatial;
    for (Index done = 0; done < piece.size;) {
        const Index element = piece.first + done;
        const Index size = std::min(piece.size - done, run - element % run);
        if (shape.channels_last) {
            input.load(element % run, std::span(&values[done], size));
        } else {
            values.segment(done, size) = input[element / run % shape.channels];
        }
        done += size;
    }
    return values;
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
            const Values u = by_element(shape_, gamma_, piece) * normalised(piece, [](auto&&...) {}) +
                             by_element(shape_, beta_, piece);
            auto y = Values::Map(&all[0].values[piece.position], piece.size);
            if (form_.has_swish) {
                y = u / (1 + rules::each::exp(-u));
            } else {
                y = u;
            }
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
            bound_piece(piece, bounded_normalised(piece, errors, accumulator.step()), accumulator,
                        format_of(promise.intermediates), &y.values[piece.position], &all[0][piece.position]);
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

    /// A piece of the normalised x. It also calls `visit(offset, slot, deviations)` for each run of one
    /// group.
    template <typename Visit>
    [[nodiscard]] Values normalised(const Piece& piece, const Visit& visit) const {
        Values values(piece.size);
        x_.load(piece.first, std::span(values.data(), piece.size));
        // The groups under one piece are consecutive in `groups_`.
        const Index first_group = Cursor(shape_, piece.first).group();
        const Index skipped =
            first_group - (std::ranges::lower_bound(groups_, first_group) - groups_.begin());
        for_each_run(shape_, piece.first, piece.first + piece.size,
                     [&](Index group, Index first, Index size) {
                         const Statistics& exact = statistics_[group - skipped];
                         auto run = Eigen::ArrayXd::Map(&values[first - piece.first], size);
                         visit(first - piece.first, group - skipped, run - exact.mean);
                         run = (run - exact.mean) * exact.rstd;
                     });
        return values;
    }

    [[nodiscard]] rules::Bounded<Values> bounded_normalised(const Piece& piece,
                                                            const std::vector<StatisticsError>& errors,
                                                            double step) const {
        rules::Bounded<Values> result;
        result.error.resize(piece.size);
        result.value = normalised(piece, [&](Index offset, Index slot, const auto& deviations) {
            const Statistics& exact = statistics_[slot];
            const StatisticsError& error = errors[slot];
            // The mean counts among the roundings, since a kernel may fold it into x·scale + shift.
            const double shared = error.mean + exact.denormal + 3 * step * std::abs(exact.mean);
            result.error.segment(offset, deviations.size()) =
                (shared + 5 * step * deviations.abs()) * (exact.rstd + error.rstd) +
                deviations.abs() * error.rstd;
        });
        return result;
    }

    /// `passed` is what the normalised x and u may be rounded to.
    void bound_piece(const Piece& piece, const rules::Bounded<Values>& normalised,
                     const NumberFormat& accumulator, const NumberFormat& passed, const double* y,
                     float* y_error) const {
        const Values gammas = by_element(shape_, gamma_, piece);
        const Values betas = by_element(shape_, beta_, piece);
        rules::for_each_slice(piece.size, [&, accumulator, passed, y_format = y_format_](rules::Slice slice) {
            const auto gamma = rules::load(gamma_.format(), slice.load(gammas.data()));
            const auto beta = rules::load(beta_.format(), slice.load(betas.data()));
            const rules::Bounded<Lanes> x{slice.load(normalised.value.data()),
                                          slice.load(normalised.error.data())};
            const auto scaled = rules::product(gamma, rules::narrow(accumulator, passed, x));
            const auto u =
                rules::narrow<Lanes>(accumulator, passed,
                                     {scaled.value + beta.value,
                                      scaled.error + beta.error + 2 * accumulator.step() * beta.value.abs()});
            const Lanes error = form_.has_swish ? rules::swish_error(accumulator, u) : u.error;
            slice.store(y_error, rules::store<Lanes>(y_format, {slice.load(y), error}).error);
        });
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
