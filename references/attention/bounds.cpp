// docs/attention.md derives these. The softmax stays whole: its numerator and its denominator share their
// errors, which the rules for exp, sum and divide would count apart.
#include "references/attention/solution.hpp"
#include "references/rules/contraction.hpp"
#include "references/rules/map.hpp"

namespace nnbench::attention {
namespace {

/// A kernel that adds more keys than this one by one is held to the drift of this many.
constexpr Index most_serial_keys = Index{1} << 16;

/// The most that any key of one key head has.
struct KeyEnvelope {
    rules::Magnitudes keys;
    std::vector<double> largest_values;  ///< For each column of v.
    std::vector<double> total_values;    ///< Σ|v| of each column.
};

class RowBounds {
public:
    RowBounds(const Case& problem, const Solution& solution, const Promise& promise)
        : problem_(problem),
          solution_(solution),
          shape_(solution.shape),
          promise_(promise),
          formats_(formats_of(promise, problem.dtype)),
          probabilities_(intersection(intersection(formats_.intermediates, formats_.factors),
                                      format_of(problem.tensor("v").dtype))),
          values_(promise, problem.tensor("v").dtype),
          o_(format_of(problem.tensor("o").dtype)),
          lse_(format_of(problem.tensor("lse").dtype)) {}

    [[nodiscard]] KeyEnvelope envelope(Index key_head, Index keys) const {
        const HostTensor& k = solution_.inputs->at("k");
        const HostTensor& v = solution_.inputs->at("v");
        const rules::Factor factor(promise_, k.spec().dtype);
        std::vector<double> elements(shape_.dim);
        KeyEnvelope most{{}, elements, elements};
        for (Index key = 0; key < keys; ++key) {
            k.load(shape_.key_start(key_head, key), elements);
            const auto own = rules::Magnitudes::of(elements, factor);
            using rules::Magnitudes;
            for (const auto size :
                 {&Magnitudes::sum, &Magnitudes::largest, &Magnitudes::norm, &Magnitudes::subnormal_norm})
                most.keys.*size = std::max(most.keys.*size, own.*size);
            v.load(shape_.key_start(key_head, key), elements);
            for (Index at = 0; at < shape_.dim; ++at) {
                most.largest_values[at] = std::max(most.largest_values[at], std::abs(elements[at]));
                most.total_values[at] += std::abs(elements[at]);
            }
        }
        return most;
    }

    void fill(const Row& row, const KeyEnvelope& most, const std::vector<Expected>& outputs,
              Bounds& bounds) const {
        const Index first = row.position * shape_.dim;
        const Index keys = shape_.admitted(row.query);
        if (keys == 0) {
            std::fill_n(&bounds[0][first], shape_.dim, 0.0F);
            bounds[1][row.lse_position] = 0;
            return;
        }
        const Softmax& softmax = solution_.softmax[row.position];
        const double step = formats_.accumulator.step();
        const rules::Reduction sum(formats_.accumulator, keys, most_serial_keys);
        // The rescaling of an online softmax rounds the earlier weights again.
        const double shift = score_error(row, softmax, most.keys) + sum.walk();
        const double flush_share = probabilities_.smallest_normal / softmax.total;
        const double total_share = probabilities_.step() + sum.walk() + sum.drift() +
                                   std::min(flush_share * static_cast<double>(keys), softmax.faint_share);

        const auto logarithm = rules::log<double>(formats_.accumulator, {softmax.total, 0});
        const double lse_error = shift - std::log(std::max(1 - total_share, 0x1p-100)) + logarithm.error +
                                 3 * step * (std::abs(softmax.maximum) + logarithm.value);
        bounds[1][row.lse_position] =
            as_bound(rules::store<double>(lse_, {outputs[1].values[row.lse_position], lse_error}));

        const double growth = std::expm1(std::min(2 * shift, 200.0));
        // Of all keys but the heaviest. The sum of the weights has lost those below 2⁻⁵³.
        const double rest = keys == 1 ? 0 : 1 - 1 / softmax.total + 0x1p-53 * static_cast<double>(keys);
        // A probability that is divided before it is rounded may be subnormal.
        const double underflow = probabilities_.spacing(0) + format_of(DType::f32).smallest_normal;
        for (Index at = 0; at < shape_.dim; ++at) {
            const double value = outputs[0].values[first + at];
            const double magnitudes = solution_.magnitudes[first + at];
            const double largest = most.largest_values[at];
            const double total = most.total_values[at];
            const double from_scores =
                std::min(growth * std::min(magnitudes, 2 * rest * largest), 2 * largest);
            const double from_factors = (probabilities_.step() + values_.narrowing) * magnitudes +
                                        std::min(flush_share * total, softmax.faint_share * largest) +
                                        underflow * total + std::min(values_.format.smallest_normal, largest);
            rules::Bounded<> result = sum.sum<double>({value, from_scores + from_factors}, magnitudes);
            result.error += (total_share + (rules::division_steps + 2) * step) * result.reach();
            bounds[0][first + at] = as_bound(rules::store(o_, result));
        }
    }

private:
    static float as_bound(const rules::Bounded<>& result) {
        return static_cast<float>(std::min(result.error, format_of(DType::f32).largest));
    }

    /// How far the logarithm of any of the row's weights may be from the truth.
    [[nodiscard]] double score_error(const Row& row, const Softmax& softmax,
                                     const rules::Magnitudes& keys) const {
        const HostTensor& q = solution_.inputs->at("q");
        std::vector<double> elements(shape_.dim);
        q.load(row.start, elements);
        const auto query = rules::Magnitudes::of(elements, rules::Factor(promise_, q.spec().dtype));
        const rules::Contraction product(promise_, q.spec().dtype, problem_.tensor("k").dtype, shape_.dim);
        const double dot_error = product.dot(softmax.largest_score / shape_.scale, query, keys).error;
        const double products =
            std::min({query.norm * keys.norm, query.sum * keys.largest, query.largest * keys.sum});
        // Scores keep the precision of the sums, unless the promise names a narrower one for intermediates.
        const double step = intersection(formats_.accumulator, format_of(promise_.intermediates)).step();
        // A kernel may scale q or k first. Then it rounds the score, its distance from the maximum and that
        // in base 2, and exp adds 3 steps and 2 for each unit of the distance.
        return shape_.scale * (dot_error + 2 * step * products) + 4 * step * softmax.largest_score +
               formats_.accumulator.step() * (3 + 4 * softmax.largest_score);
    }

    const Case& problem_;
    const Solution& solution_;
    const Shape& shape_;
    Promise promise_;
    PromisedFormats formats_;
    NumberFormat probabilities_;
    rules::Factor values_;
    NumberFormat o_;
    NumberFormat lse_;
};

}  // namespace

Bounds error_bounds(const Case& problem, const Solution& solution, const Promise& promise,
                    const std::vector<Expected>& outputs) {
    // So many that the envelope, which is found anew for each block, costs little.
    constexpr Index block_rows = 4096;
    Bounds bounds;
    for (const Expected& output : outputs) bounds.emplace_back(output.values.size());
    const RowBounds rule(problem, solution, promise);
    solution.rows.for_each_block(block_rows, [&](Index key_head, const std::vector<Row>& rows) {
        const KeyEnvelope most = rule.envelope(key_head, solution.shape.admitted(rows.back().query));
        for (const Row& row : rows) rule.fill(row, most, outputs, bounds);
    });
    return bounds;
}

}  // namespace nnbench::attention
