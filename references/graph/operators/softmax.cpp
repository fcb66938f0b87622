#include "references/graph/operators/softmax.hpp"

#include <limits>

#include "references/graph/operators/folds.hpp"
#include "references/rules/map.hpp"
#include "references/rules/reduction.hpp"

namespace nnbench::graph {
namespace {

struct SoftmaxRow {
    SoftmaxRow(const Argument& argument, std::span<const Index> positions) {
        x.reserve(positions.size());
        for (const Index at : positions) peak = std::max(peak, x.emplace_back(argument[at]).value);
        powers.reserve(positions.size());
        for (const rules::Bounded<>& each : x) sum += powers.emplace_back(std::exp(each.value - peak));
        log_sum = std::log(sum);
    }

    /// exp(x − peak) where x is moved by `sign` times its error.
    [[nodiscard]] double moved_power(std::size_t i, double sign) const {
        return x[i].error == 0 ? powers[i] : rules::each::exp(x[i].value - peak + sign * x[i].error);
    }

    std::vector<rules::Bounded<>> x;
    Array powers;
    double peak = -std::numeric_limits<double>::infinity();
    double sum = 0;
    double log_sum = 0;
};

class Softmax : public Operator {
public:
    Softmax(const Rows& rows, SoftmaxResult result, Spelling spelling)
        : Operator({.mixes = true,
                    .terms = rows.length(),
                    .other_flops = 5 * static_cast<double>(rows.count() * rows.length())}),
          rows_(rows),
          result_(result),
          spelling_(spelling) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        return each_row(arguments[0], [&](const SoftmaxRow& row) {
            return [&](std::size_t i) {
                if (result_ == SoftmaxResult::probabilities) return row.powers[i] / row.sum;
                if (result_ == SoftmaxResult::logarithms) return row.x[i].value - row.peak - row.log_sum;
                return std::isinf(row.peak) ? row.peak : row.peak + row.log_sum;
            };
        });
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers, const Arithmetic& arithmetic) const override {
        return each_row(arguments[0], [&](const SoftmaxRow& row) {
            double highest = 0;
            double lowest = 0;
            for (std::size_t i = 0; i < row.x.size(); ++i) {
                highest += row.moved_power(i, 1);
                lowest += row.moved_power(i, -1);
            }
            return [&, highest, lowest, own = OwnErrors(row, arithmetic, spelling_)](std::size_t i) {
                if (result_ == SoftmaxResult::log_sum) {
                    return std::max(std::log(highest / row.sum), std::log(row.sum / lowest)) + own.of_log_sum;
                }
                // An element is at its largest when all the others are at their least.
                const double up = row.moved_power(i, 1);
                const double down = row.moved_power(i, -1);
                const double sum_when_up = up + std::max(lowest - down, 0.0);
                const double sum_when_down = down + std::max(highest - up, 0.0);
                if (result_ == SoftmaxResult::logarithms) {
                    const double carried = row.x[i].error + std::max(std::log(row.sum / sum_when_up),
                                                                     std::log(sum_when_down / row.sum));
                    return std::max(carried, 0.0) + own.of_exponent(row, i) + own.of_log_sum;
                }
                if (std::isinf(row.x[i].value)) return 0.0;
                const double top = up / sum_when_up;
                const double carried =
                    rules::between(row.powers[i] / row.sum, down / sum_when_down, top).error;
                const double share = std::min(own.of_exponent(row, i) + own.of_sum, 100.0);
                return carried + top * std::expm1(share) + own.flushed;
            };
        });
    }

    [[nodiscard]] Array independent_errors(Arguments arguments, Numbers) const override {
        return each_row(arguments[0], [&](const SoftmaxRow& row) {
            const auto weighted = [&row](std::size_t i) {
                return std::min(row.moved_power(i, 1) / row.sum, 1.0) * row.x[i].error;
            };
            double squares = 0;
            for (std::size_t i = 0; i < row.x.size(); ++i) squares += weighted(i) * weighted(i);
            return [&, weighted, squares](std::size_t i) {
                if (result_ == SoftmaxResult::log_sum) return std::sqrt(squares);
                const double direct = (1 - row.moved_power(i, -1) / row.sum) * row.x[i].error;
                const double others = std::max(squares - weighted(i) * weighted(i), 0.0);
                const double error = std::sqrt(direct * direct + others);
                if (result_ == SoftmaxResult::logarithms) return error;
                return rules::each::exp(row.x[i].value - row.peak + error) / row.sum -
                       row.powers[i] / row.sum;
            };
        });
    }

private:
    /// The errors of the arithmetic, in the logarithm of the result.
    struct OwnErrors {
        OwnErrors(const SoftmaxRow& row, const Arithmetic& arithmetic, Spelling spelling)
            : step(arithmetic.accumulator.step()),
              part_step(spelling == Spelling::one_node ? 0 : arithmetic.intermediates.step()),
              shift_step(spelling == Spelling::shifted ? part_step : 0) {
            flushed = arithmetic.accumulator.smallest_normal;
            if (spelling != Spelling::one_node) {
                const double gain =
                    spelling == Spelling::shifted ? 1 : std::max(rules::each::exp(-row.peak), 1.0);
                flushed = arithmetic.intermediates.smallest_normal * gain;
            }
            // No addition errs by more than its term, so faint terms count in part.
            double terms = 0;
            double error = 0;
            for (std::size_t i = 0; i < row.x.size(); ++i) {
                if (std::isinf(row.x[i].value)) continue;
                const double reach =
                    rules::each::exp(row.x[i].value - row.peak + row.x[i].error + of_exponent(row, i));
                terms += std::min(reach * 2 / step, 1.0);
                error += reach - row.moved_power(i, 1) + std::min(flushed, reach);
            }
            const rules::Reduction rule(arithmetic.accumulator,
                                        std::isnan(terms) ? 0 : static_cast<Index>(std::ceil(terms)),
                                        longest_serial_sum);
            // An online kernel also rescales its sum, at worst at every term. A kernel may divide by way of
            // the sum's logarithm.
            of_sum = error / row.sum + 2 * (rule.walk() + rule.drift()) + part_step +
                     step * (9 + rules::division_steps + 6 * row.log_sum);
            const double size = row.log_sum + std::abs(row.peak);
            of_log_sum =
                of_sum + 2 * step * size + part_step * (spelling == Spelling::unshifted ? size : row.log_sum);
        }

        /// A kernel may scale x and the peak by log₂e before it subtracts them.
        [[nodiscard]] double of_exponent(const SoftmaxRow& row, std::size_t i) const {
            const double depth = row.peak - row.x[i].value + row.x[i].error;
            return step * (2 * (row.x[i].reach() + std::abs(row.peak)) + 3 + 2 * depth) + shift_step * depth +
                   part_step;
        }

        double step;
        double part_step;
        double shift_step;
        double flushed = 0;  ///< Of each power.
        double of_sum = 0;
        double of_log_sum = 0;
    };

    /// `prepare(row)` gives a function from a place in the row to its result.
    template <typename Prepare>
    [[nodiscard]] Array each_row(const Argument& x, const Prepare& prepare) const {
        const bool is_reduced = result_ == SoftmaxResult::log_sum;
        Array results(is_reduced ? rows_.count() : x.size());
        rows_.for_each([&](Index number, std::span<const Index> positions) {
            const SoftmaxRow row(x, positions);
            const auto result_at = prepare(row);
            if (is_reduced) results[number] = result_at(0);
            for (std::size_t i = 0; !is_reduced && i < positions.size(); ++i)
                results[positions[i]] = result_at(i);
        });
        return results;
    }

    Rows rows_;
    SoftmaxResult result_;
    Spelling spelling_;
};

Lower softmax_node(SoftmaxResult result) {
    return [result](Lowering& lowering) {
        return Operands{
            softmax(lowering, lowering.input(0), softmax_axes(lowering), result, Spelling::one_node)};
    };
}

}  // namespace

Axes softmax_axes(const Lowering& lowering) {
    const Index rank = lowering.input(0).rank();
    const Index axis = axis_within(lowering.integer("axis"), rank);
    return axes_between(axis, lowering.node().version < 13 ? rank : axis + 1);
}

Operand softmax(Lowering& lowering, const Operand& x, const Axes& axes, SoftmaxResult result,
                Spelling spelling) {
    return lowering.emit(std::make_shared<Softmax>(Rows(x.shape, axes), result, spelling), {x},
                         result == SoftmaxResult::log_sum ? collapsed(x.shape, axes) : x.shape, x.element);
}

void add_softmax(LoweringTable& table) {
    table["Softmax"] = softmax_node(SoftmaxResult::probabilities);
    table["LogSoftmax"] = softmax_node(SoftmaxResult::logarithms);
}

}  // namespace nnbench::graph
