#include "references/softmax/reference.hpp"

#include <limits>
#include <memory>

#include <Eigen/Core>

#include "references/pieces.hpp"
#include "references/rules/map.hpp"
#include "references/rules/reduction.hpp"
#include "references/sampling.hpp"

namespace nnbench::softmax {
namespace {

using Run = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, Piece::capacity>;
using BoundedRun = rules::Bounded<Run>;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();
/// A longer serial sum stalls, and a bound that allows that would pass a lost part of the row.
constexpr Index longest_serial_sum = Index{1} << 18;

/// One row under one promise.
class Row {
public:
    Row(const HostTensor& x, Index first, Index length, double scale, const NumberFormat& accumulator,
        const NumberFormat& passed)
        : x_(x), first_(first), length_(length), scale_(scale), accumulator_(accumulator), passed_(passed) {
        for_each_run([&](Index, const Run& run) { peak_ = std::max(peak_, run.maxCoeff()); });
        // The sum is at least 1, and no addition errs by more than its term. So faint terms count in part.
        double terms = 0;
        for_each_run([&](Index, const Run& run) {
            const BoundedRun powers = power(exponent(run));
            sum_.value += powers.value.sum();
            sum_.error += powers.error.sum();
            terms += (powers.reach() * (2 / accumulator.step())).min(1).sum();
        });
        const rules::Reduction reduction(accumulator, static_cast<Index>(std::ceil(terms)),
                                         longest_serial_sum);
        sum_ = reduction.sum(sum_, sum_.value);
        // An online kernel also rescales its sum, at worst at every term.
        sum_.error += (reduction.walk() + reduction.drift()) * sum_.value;
    }

    /// Calls `use(column, y)` for runs of the row's outputs, before they are rounded to their dtype.
    template <typename Use>
    void for_each_output(bool is_log, const Use& use) const {
        const rules::Bounded<> whole = is_log ? rules::log(accumulator_, sum_) : sum_;
        for_each_run([&](Index column, const Run& run) {
            const BoundedRun shifted = exponent(run);
            const BoundedRun divisor{Run::Constant(run.size(), whole.value),
                                     Run::Constant(run.size(), whole.error)};
            if (is_log) {
                use(column, rules::subtract(accumulator_, shifted, divisor));
                return;
            }
            // y may also be exp(z − log of the sum), which rounds that logarithm.
            const double steps = 9 + 6 * std::log(sum_.value);
            use(column,
                rules::rounded(accumulator_, rules::divide(accumulator_, power(shifted), divisor), steps));
        });
    }

private:
    template <typename Use>
    void for_each_run(const Use& use) const {
        for (Index column = 0; column < length_; column += Piece::capacity) {
            Run run(std::min(Piece::capacity, length_ - column));
            x_.load(first_ + column, std::span(run.data(), run.size()));
            use(column, run);
        }
    }

    /// scale·(x − peak). A kernel may scale both before it subtracts them.
    [[nodiscard]] BoundedRun exponent(const Run& x) const {
        const Run finite = (x == minus_infinity).select(0, x);
        const double step = accumulator_.step() + rules::narrowing(accumulator_, passed_);
        const Run flushed = rules::load(format_of(x_.spec().dtype), finite).error;
        return {scale_ * (x - peak_), scale_ * (2 * step * (finite.abs() + std::abs(peak_)) + flushed)};
    }

    [[nodiscard]] BoundedRun power(const BoundedRun& shifted) const {
        BoundedRun powers = rules::narrow(accumulator_, passed_, rules::exp(accumulator_, shifted));
        // The rule stops short of zero.
        powers.value = (shifted.value < -600).select(0, powers.value);
        return powers;
    }

    const HostTensor& x_;
    Index first_;
    Index length_;
    double scale_;
    NumberFormat accumulator_;
    NumberFormat passed_;  ///< What scale·x and the exponentials may be rounded to.
    double peak_ = minus_infinity;
    rules::Bounded<> sum_{0, 0};
};

/// The bounds. It also fills `values`, unless that is null. `elements` holds whole rows.
HostArray<float> solve(const Case& problem, const HostTensor& x, const Promise& promise,
                       const std::vector<IndexRange>& elements, double* values) {
    const Index length = problem.size("cols");
    const double scale = problem.value("scale");
    const bool is_log = problem.value("log") != 0;
    const NumberFormat y_format = format_of(problem.tensor("y").dtype);
    const NumberFormat accumulator = formats_of(promise, problem.dtype).accumulator;
    std::vector<Index> starts;
    for (const IndexRange& range : elements) {
        for (Index first = range.begin; first < range.end; first += length) starts.push_back(first);
    }
    HostArray<float> bounds(total_size(elements));
    parallel_for(std::ssize(starts), ceil_div(element_grain, length), [&](Index begin, Index end) {
        for (Index number = begin; number < end; ++number) {
            const Row row(x, starts[number], length, scale, accumulator, format_of(promise.intermediates));
            row.for_each_output(is_log, [&](Index column, const BoundedRun& y) {
                const Index position = number * length + column;
                if (values != nullptr) Run::Map(values + position, y.value.size()) = y.value;
                Run errors = (y.value == minus_infinity).select(0, rules::store(y_format, y).error);
                // However uncertain the exponents, y is a probability.
                if (!is_log) errors = (errors < 1).select(errors, 1);
                Eigen::ArrayXf::Map(&bounds[position], y.value.size()) = errors.cast<float>();
            });
        }
    });
    return bounds;
}

}  // namespace

Reference reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const Index length = problem.size("cols");
    std::vector<IndexRange> elements{{0, problem.size("rows")}};
    if (is_sampled(problem)) {
        elements = sample_units(
            problem.size("rows"),
            {length * size_of(problem.tensor("x").dtype), length * size_of(problem.tensor("y").dtype)},
            ceil_div(16'384, length), noise);
    }
    for (IndexRange& range : elements) range = {range.begin * length, range.end * length};

    const HostTensor& x = inputs.at("x");
    Reference solved;
    Expected& y = solved.outputs.emplace_back("y", elements, HostArray<double>(total_size(elements)));
    y.may_cancel = problem.value("log") != 0;
    // The values and the usual bounds take the same passes, and so are found together.
    const auto usual =
        std::make_shared<const Bounds>(Bounds{solve(problem, x, {}, elements, y.values.data())});
    solved.bounds = [&problem, &x, usual](const Promise& promise, const std::vector<Expected>& outputs) {
        if (formats_of(promise, DType::f32).intermediates == format_of(Precision::f32)) return *usual;
        return Bounds{solve(problem, x, promise, outputs.front().ranges, nullptr)};
    };
    return solved;
}

}  // namespace nnbench::softmax
