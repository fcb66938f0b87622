#pragma once

#include <cmath>
#include <utility>

#include "harness/core/reference.hpp"
#include "references/attention/shape.hpp"
#include "tests/support/judge.hpp"

namespace nnbench::test {

/// The ways in which right kernels differ, and a tile that a wrong one loses.
struct Flash {
    Index tile = 64;
    bool truncates = false;      ///< As it rounds the probabilities.
    bool sums_rounded = false;   ///< The denominator is of the rounded weights.
    bool divides_first = false;  ///< As unfused code does, with one tile.
    DType scores = DType::f32;
    IndexRange lost_keys;
};

inline float rounded_weight(DType dtype, float weight, bool truncates) {
    if (!truncates) return static_cast<float>(round_to(dtype, weight));
    const double spacing = format_of(dtype).spacing(weight);
    return weight < format_of(dtype).smallest_normal
               ? 0
               : static_cast<float>(std::floor(weight / spacing) * spacing);
}

/// Flash attention in f32 arithmetic.
inline Outputs simulate(const Case& problem, const Tensors& inputs, const Flash& how) {
    const attention::Shape shape(problem);
    const auto widened = [&](const char* name) {
        std::vector<double> values(inputs.at(name).elements());
        inputs.at(name).load(0, values);
        return std::vector<float>(values.begin(), values.end());
    };
    const std::vector<float> q = widened("q");
    const std::vector<float> k = widened("k");
    const std::vector<float> v = widened("v");
    Outputs outputs{{"o", {}}, {"lse", std::vector<double>(shape.rows())}};
    for (Index row = 0; row < shape.rows(); ++row) {
        const Index head = row % shape.heads;
        const Index query = row / shape.heads % shape.queries;
        const Index sequence = row / shape.heads / shape.queries;
        const Index key_head = sequence * shape.kv_heads + head / shape.group();
        std::vector<float> scores(shape.admitted(query));
        for (Index key = 0; key < std::ssize(scores); ++key) {
            const float* own = &k[shape.key_start(key_head, key)];
            float product = 0;
            for (const float* factor = &q[row * shape.dim]; factor != &q[row * shape.dim] + shape.dim;)
                product += *factor++ * *own++;
            const bool is_lost = key >= how.lost_keys.begin && key < how.lost_keys.end;
            scores[key] = is_lost ? -3e38F : static_cast<float>(round_to(how.scores, product * shape.scale));
        }

        std::vector<float> sums(shape.dim);
        float maximum = -1e38F;
        float total = 0;
        for (Index first = 0; first < std::ssize(scores); first += how.tile) {
            const auto tile =
                std::span(scores).subspan(first, std::min(how.tile, std::ssize(scores) - first));
            const float highest = std::max(maximum, std::ranges::max(tile));
            const float fade = std::exp(std::exchange(maximum, highest) - highest);
            total *= fade;
            for (float& sum : sums) sum *= fade;
            for (float& weight : tile) {
                weight = std::exp(weight - maximum);
                total += how.sums_rounded ? rounded_weight(problem.dtype, weight, how.truncates) : weight;
            }
            for (Index key = first; const float weight : tile) {
                const float factor =
                    rounded_weight(problem.dtype, how.divides_first ? weight / total : weight, how.truncates);
                for (const float* own = &v[shape.key_start(key_head, key++)]; float& sum : sums)
                    sum += factor * *own++;
            }
        }
        for (const float sum : sums)
            outputs["o"].push_back(how.divides_first || total == 0 ? sum : sum / total);
        outputs["lse"][(sequence * shape.heads + head) * shape.queries + query] = maximum + std::log(total);
    }
    return outputs;
}

}  // namespace nnbench::test
