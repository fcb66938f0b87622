#include "references/norm/backward.hpp"

#include <array>
#include <memory>

#include <Eigen/Core>

#include "references/norm/form.hpp"
#include "references/norm/optional_input.hpp"
#include "references/norm/reference.hpp"
#include "references/norm/shape.hpp"
#include "references/pieces.hpp"
#include "references/rules/map.hpp"
#include "references/rules/reduction.hpp"
#include "references/sampling.hpp"

namespace nnbench::norm {
namespace {

using Run = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, Piece::capacity>;
using BoundedRun = rules::Bounded<Run>;

/// Of some terms: their values, their errors and their magnitudes, and the same for the terms times x̂.
/// The last entry counts those that are not zero.
using Totals = Eigen::Array<double, 7, 1>;

/// The sum of some terms, and of the terms times x̂.
struct BoundedSums {
    rules::Bounded<> plain;
    rules::Bounded<> weighted;

    BoundedSums(const NumberFormat& accumulator, const Totals& totals) {
        const rules::Reduction reduction(accumulator, static_cast<Index>(totals[6]));
        plain = reduction.sum<double>({totals[0], totals[1]}, totals[2]);
        weighted = reduction.sum<double>({totals[3], totals[4]}, totals[5]);
    }
};

/// What dx and the sums are made of, for one piece.
struct Terms {
    std::array<Index, Piece::capacity> channels;
    std::array<Index, Piece::capacity> groups;
    Run rstd;
    /// (|x| + |mean|)·rstd. A kernel may take the mean away last, even from its sums, so errors grow with
    /// this.
    Run uncentred;
    BoundedRun normal;
    BoundedRun d;
    BoundedRun g;

    [[nodiscard]] Totals totals(const BoundedRun& term, Index i) const {
        const double size = std::abs(term.value[i]);
        const auto weighted =
            rules::product<double>({term.value[i], term.error[i]}, {normal.value[i], normal.error[i]});
        return {term.value[i], term.error[i], size, weighted.value, weighted.error, size * uncentred[i], 1};
    }
};

struct Solved {
    std::vector<Expected> outputs;
    Bounds bounds;
};

/// The values and their bounds under one promise. They take the same two passes, and so are found together.
class BackwardPass {
public:
    BackwardPass(const Case& problem, const Tensors& inputs, const Promise& promise)
        : problem_(problem),
          shape_(shape_of(problem)),
          form_(form_of(problem)),
          accumulator_(formats_of(promise, problem.dtype).accumulator),
          passed_(format_of(promise.intermediates)),
          dy_(inputs.at("dy")),
          x_(inputs.at("x")),
          gamma_(inputs, "gamma", 1),
          beta_(inputs, "beta", 0),
          mean_(inputs, "mean", 0),
          rstd_(inputs.at("rstd")) {
        add_up();
    }

    [[nodiscard]] Solved solve(const std::vector<IndexRange>& elements) const {
        Solved solved;
        add_dx(elements, solved);
        if (form_.has_gamma) add_channel_sums("dgamma", &BoundedSums::weighted, solved);
        if (form_.has_beta) add_channel_sums("dbeta", &BoundedSums::plain, solved);
        return solved;
    }

private:
    static BoundedRun load_run(const HostTensor& tensor, Index first, Index size) {
        Run values(size);
        tensor.load(first, std::span(values.data(), size));
        return rules::load(format_of(tensor.spec().dtype), values);
    }

    [[nodiscard]] Terms terms_at(Index first, Index size) const {
        Terms terms;
        terms.rstd.resize(size);
        Run mean(size);
        Run gammas(size);
        Run betas(size);
        Cursor cursor(shape_, first);
        for (Index i = 0; i < size; ++i, cursor.advance()) {
            terms.channels[i] = cursor.channel();
            terms.groups[i] = cursor.group();
            mean[i] = mean_[cursor.group()];
            terms.rstd[i] = rstd_[cursor.group()];
            gammas[i] = gamma_[cursor.channel()];
            betas[i] = beta_[cursor.channel()];
        }
        const BoundedRun x = load_run(x_, first, size);
        const BoundedRun dy = load_run(dy_, first, size);
        const BoundedRun gamma = rules::load(gamma_.format(), gammas);
        terms.uncentred = (x.value.abs() + mean.abs()) * terms.rstd.abs();
        terms.normal =
            rules::narrow<Run>(accumulator_, passed_,
                               {(x.value - mean) * terms.rstd,
                                (x.error + rules::load(mean_.format(), mean).error) * terms.rstd.abs() +
                                    4 * accumulator_.step() * terms.uncentred});
        terms.d = dy;
        if (form_.has_swish) {
            const BoundedRun u = rules::add(accumulator_, rules::multiply(accumulator_, gamma, terms.normal),
                                            rules::rounded(accumulator_, rules::load(beta_.format(), betas)));
            const BoundedRun slope =
                rules::swish_slope(accumulator_, rules::narrow(accumulator_, passed_, u));
            terms.d = rules::narrow(accumulator_, passed_, rules::multiply(accumulator_, dy, slope));
        }
        terms.g = rules::narrow(accumulator_, passed_, rules::multiply(accumulator_, terms.d, gamma));
        // Nothing is lost where there is nothing.
        terms.d.error = (dy.value == 0).select(0, terms.d.error);
        terms.g.error = (dy.value == 0).select(0, terms.g.error);
        return terms;
    }

    /// A fixed number of shares, merged in order, gives the same sums on any number of cores.
    void add_up() {
        struct Share {
            Index first_group = 0;
            std::vector<Totals> groups;
            std::vector<Totals> channels;
        };
        constexpr Index most_shares = 64;
        const Index count = shape_.elements();
        const Index grain = std::max({element_grain, 32 * shape_.channels, ceil_div(count, most_shares)});
        std::vector<Share> shares(ceil_div(count, grain));
        parallel_for(count, grain, [&](Index begin, Index end) {
            Share& share = shares[begin / grain];
            share.first_group = begin / shape_.sample_size() * shape_.groups;
            share.groups.assign(ceil_div(end, shape_.sample_size()) * shape_.groups - share.first_group,
                                Totals::Zero());
            share.channels.assign(shape_.channels, Totals::Zero());
            for (Index first = begin; first < end; first += Piece::capacity) {
                const Index size = std::min(Piece::capacity, end - first);
                if ((load_run(dy_, first, size).value == 0).all()) continue;
                const Terms terms = terms_at(first, size);
                for (Index i = 0; i < terms.d.value.size(); ++i) {
                    if (terms.d.value[i] == 0 && terms.d.error[i] == 0) continue;
                    share.groups[terms.groups[i] - share.first_group] += terms.totals(terms.g, i);
                    share.channels[terms.channels[i]] += terms.totals(terms.d, i);
                }
            }
        });
        std::vector<Totals> groups(shape_.total_groups(), Totals::Zero());
        channels_.assign(shape_.channels, Totals::Zero());
        for (const Share& share : shares) {
            for (Index at = share.first_group; const Totals& totals : share.groups) groups[at++] += totals;
            for (Index at = 0; const Totals& totals : share.channels) channels_[at++] += totals;
        }
        const auto mean_of = [&](const rules::Bounded<>& sum) {
            return rules::divide(
                accumulator_, sum,
                rules::rounded(accumulator_, rules::exact(static_cast<double>(shape_.group_size()))));
        };
        group_means_.reserve(groups.size());
        for (const Totals& totals : groups) {
            BoundedSums& means = group_means_.emplace_back(accumulator_, totals);
            means.plain = form_.is_centred ? mean_of(means.plain) : rules::exact(0.0);
            means.weighted = mean_of(means.weighted);
        }
    }

    void add_dx(const std::vector<IndexRange>& elements, Solved& solved) const {
        const NumberFormat format = format_of(problem_.tensor("dx").dtype);
        auto& values =
            solved.outputs.emplace_back("dx", elements, HostArray<double>(total_size(elements))).values;
        auto& bounds = solved.bounds.emplace_back(values.size());
        for_each_piece(elements, [&](const Piece& piece) {
            const Terms terms = terms_at(piece.first, piece.size);
            BoundedRun plain{Run(piece.size), Run(piece.size)};
            BoundedRun weighted = plain;
            for (Index i = 0; i < piece.size; ++i) {
                const BoundedSums& means = group_means_[terms.groups[i]];
                plain.value[i] = means.plain.value;
                plain.error[i] = means.plain.error;
                weighted.value[i] = means.weighted.value;
                weighted.error[i] = means.weighted.error;
            }
            const BoundedRun along = rules::product(terms.normal, weighted);
            // Each of the three terms may be scaled by itself, and they may be added in any order.
            const Run roundings =
                5 * accumulator_.step() * (terms.g.reach() + plain.reach() + along.reach()) +
                3 * accumulator_.smallest_normal;
            const BoundedRun dx = rules::store<Run>(
                format, {terms.rstd * (terms.g.value - plain.value - along.value),
                         terms.rstd.abs() * (terms.g.error + plain.error + along.error + roundings) +
                             3 * accumulator_.smallest_normal});
            Run::Map(&values[piece.position], piece.size) = dx.value;
            Eigen::ArrayXf::Map(&bounds[piece.position], piece.size) = dx.error.cast<float>();
        });
    }

    void add_channel_sums(const char* name, rules::Bounded<> BoundedSums::* which, Solved& solved) const {
        const NumberFormat format = format_of(problem_.tensor(name).dtype);
        Expected& expected = solved.outputs.emplace_back(name, std::vector<IndexRange>{{0, shape_.channels}});
        auto& bounds = solved.bounds.emplace_back();
        for (const Totals& totals : channels_) {
            const rules::Bounded<> sum = rules::store(format, BoundedSums(accumulator_, totals).*which);
            expected.values.push_back(sum.value);
            bounds.push_back(static_cast<float>(sum.error));
        }
    }

    const Case& problem_;
    Shape shape_;
    Form form_;
    NumberFormat accumulator_;
    NumberFormat passed_;  ///< What x̂, u, d and g may be rounded to.
    const HostTensor& dy_;
    const HostTensor& x_;
    OptionalInput gamma_;
    OptionalInput beta_;
    OptionalInput mean_;
    const HostTensor& rstd_;
    std::vector<Totals> channels_;
    std::vector<BoundedSums> group_means_;
};

}  // namespace

Reference backward_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const std::vector<IndexRange> elements = checked_elements(problem, "dx", noise);
    Solved usual = BackwardPass(problem, inputs, {}).solve(elements);
    return {std::move(usual.outputs),
            [&problem, &inputs, elements, bounds = std::make_shared<const Bounds>(std::move(usual.bounds))](
                const Promise& promise, const std::vector<Expected>& /*outputs*/) {
                const bool is_usual =
                    formats_of(promise, DType::f32).intermediates == format_of(Precision::f32);
                return is_usual ? *bounds : BackwardPass(problem, inputs, promise).solve(elements).bounds;
            }};
}

}  // namespace nnbench::norm
