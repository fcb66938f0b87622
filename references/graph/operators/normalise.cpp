#include "references/graph/operators/folds.hpp"
#include "references/graph/operators/norms.hpp"
#include "references/rules/map.hpp"
#include "references/rules/reduction.hpp"

namespace nnbench::graph {
namespace {

struct NormRow {
    NormRow(const Argument& x, std::span<const Index> positions, const Normalisation& norm)
        : count(static_cast<double>(positions.size())) {
        for (const Index at : positions) {
            mean += x.values[at];
            magnitude += x[at].reach() / count;
        }
        mean = norm.is_centred ? mean / count : 0;
        for (const Index at : positions) {
            const double deviation = x.values[at] - mean;
            const double error = x[at].error;
            variance += deviation * deviation / count;
            mean_error += error / count;
            squared_error += error * error / count;
            cross_error += std::abs(deviation) * error / count;
            squared_cross_error += deviation * deviation * error * error / count;
        }
        rstd = 1 / std::sqrt(variance + norm.epsilon);
    }

    double count;
    double mean = 0;
    double magnitude = 0;
    double variance = 0;
    double rstd = 0;
    // Means over the row: of the errors, of their squares, and of both times the deviations.
    double mean_error = 0;
    double squared_error = 0;
    double cross_error = 0;
    double squared_cross_error = 0;
};

struct StatisticsErrors {
    double mean = 0;
    double variance = 0;
    double rstd = 0;
};

/// For two passes or Welford's method. The mean of the squares less the square of the mean is held to these
/// too.
StatisticsErrors statistics_errors(const NormRow& row, const Normalisation& norm,
                                   const Arithmetic& arithmetic) {
    const double step = arithmetic.accumulator.step();
    const NumberFormat& parts = arithmetic.intermediates;
    const NormRoundings& roundings = norm.roundings;
    const rules::Reduction rule(arithmetic.accumulator, static_cast<Index>(row.count), longest_serial_sum);
    const auto rounding = [&](int times, double size) {
        return times * (parts.step() * size + (size < 2 * parts.smallest_normal ? parts.smallest_normal : 0));
    };

    double own_mean = 0;
    double running_mean = 0;
    if (norm.is_centred) {
        own_mean = rule.sum<double>({row.mean, 4 * step * row.magnitude}, row.magnitude).error;
        own_mean += rounding(roundings.mean, std::abs(row.mean) + row.mean_error + own_mean);
        running_mean = (rule.walk() + 4 * step) * row.magnitude;
    }
    // Deviations from a wrong mean add its square. Those from a running mean also add a cross term.
    const double shift = std::sqrt(row.squared_error) + own_mean;
    const double reach = row.variance + 2 * row.cross_error + shift * shift;
    const double shares = 8 * step + (2 * roundings.deviation + roundings.variance) * parts.step();
    const double either_way = rule.sum<double>({reach, shares * reach}, reach).error + 2 * row.cross_error +
                              2 * std::sqrt(reach) * running_mean +
                              roundings.variance * parts.smallest_normal;
    const double epsilon_error = (step + roundings.variance * parts.step()) * norm.epsilon;
    const double highest =
        1 / std::sqrt(std::max(row.variance - either_way, 0.0) + norm.epsilon - epsilon_error);
    const double lowest =
        1 / std::sqrt(row.variance + either_way + shift * shift + norm.epsilon + epsilon_error);
    return {own_mean + (norm.is_centred ? row.mean_error : 0), either_way + shift * shift,
            rules::between(row.rstd, lowest, highest).error +
                (rules::root_steps + rules::division_steps + 1) * step * highest +
                rounding(roundings.rstd, highest)};
}

class Normalise : public Operator {
public:
    Normalise(const Rows& rows, const Normalisation& norm)
        : Operator(
              {.mixes = norm.result == Normalisation::Result::normalised,
               .rounds_squares = norm.roundings.stores_squares,
               .terms = rows.length(),
               .other_flops = (norm.is_centred ? 5 : 3) * static_cast<double>(rows.count() * rows.length())}),
          rows_(rows),
          norm_(norm) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        return each_row(arguments[0], [&](const NormRow& row) {
            return [&](const rules::Bounded<>& x) {
                if (norm_.result == Normalisation::Result::variance) return row.variance;
                return norm_.result == Normalisation::Result::rstd ? row.rstd
                                                                   : (x.value - row.mean) * row.rstd;
            };
        });
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers, const Arithmetic& arithmetic) const override {
        return each_row(arguments[0], [&](const NormRow& row) {
            return [&, errors = statistics_errors(row, norm_, arithmetic)](const rules::Bounded<>& x) {
                if (norm_.result == Normalisation::Result::variance) return errors.variance;
                if (norm_.result == Normalisation::Result::rstd) return errors.rstd;
                // The mean counts among the roundings, since a kernel may fold it into x·scale + shift.
                rules::Bounded<> deviation{x.value - row.mean, x.error + errors.mean};
                deviation.error +=
                    arithmetic.accumulator.step() * (5 * deviation.reach() + 3 * std::abs(row.mean));
                if (norm_.roundings.deviation > 0)
                    deviation = rules::store(arithmetic.intermediates, deviation);
                return rules::product<double>(deviation, {row.rstd, errors.rstd}).error;
            };
        });
    }

    [[nodiscard]] Array independent_errors(Arguments arguments, Numbers) const override {
        return each_row(arguments[0], [&](const NormRow& row) {
            const double of_mean = norm_.is_centred ? std::sqrt(row.squared_error / row.count) : 0;
            const double share = row.rstd * row.rstd * std::sqrt(row.squared_cross_error / row.count);
            return [&, of_mean, share](const rules::Bounded<>& x) {
                return row.rstd * std::hypot(x.error, of_mean, share * (x.value - row.mean));
            };
        });
    }

    /// A mean that is rounded moves its whole row, and deviations that are rounded all lose the same bits of
    /// it.
    [[nodiscard]] Array shared_errors(Arguments arguments, const Arithmetic& arithmetic) const override {
        if (norm_.roundings.mean == 0 || norm_.result != Normalisation::Result::normalised) return {};
        return each_row(arguments[0], [&](const NormRow& row) {
            return [&, step = arithmetic.intermediates.step() * row.rstd](const rules::Bounded<>& x) {
                return step * (norm_.roundings.mean * std::abs(row.mean) +
                               norm_.roundings.deviation * std::abs(x.value - row.mean) / 2);
            };
        });
    }

    [[nodiscard]] double largest_square(Arguments arguments) const override {
        std::vector<double> largest(rows_.count());
        rows_.for_each([&](Index number, std::span<const Index> positions) {
            const NormRow row(arguments[0], positions, norm_);
            for (const Index at : positions)
                largest[number] = std::fmax(largest[number], std::pow(arguments[0].values[at] - row.mean, 2));
        });
        return std::ranges::fold_left(largest, 0.0, std::ranges::max);
    }

private:
    /// `prepare(row)` gives a function from an element of the row to its result.
    template <typename Prepare>
    [[nodiscard]] Array each_row(const Argument& x, const Prepare& prepare) const {
        const bool is_reduced = norm_.result != Normalisation::Result::normalised;
        Array results(is_reduced ? rows_.count() : x.size());
        rows_.for_each([&](Index number, std::span<const Index> positions) {
            const NormRow row(x, positions, norm_);
            const auto result_of = prepare(row);
            if (is_reduced) {
                results[number] = result_of({});
                return;
            }
            for (const Index at : positions) results[at] = result_of(x[at]);
        });
        return results;
    }

    Rows rows_;
    Normalisation norm_;
};

}  // namespace

Operand normalise(Lowering& lowering, const Operand& x, const Normalisation& norm) {
    require(norm.epsilon >= 0, "its epsilon must not be negative");
    const bool is_reduced = norm.result != Normalisation::Result::normalised;
    return lowering.emit(std::make_shared<Normalise>(Rows(x.shape, norm.axes), norm), {x},
                         is_reduced ? collapsed(x.shape, norm.axes) : x.shape, x.element);
}

}  // namespace nnbench::graph
