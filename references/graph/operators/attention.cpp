#include <cmath>
#include <limits>

#include "references/graph/operators/activations.hpp"
#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/contraction.hpp"
#include "references/graph/operators/logic.hpp"
#include "references/graph/operators/move.hpp"
#include "references/graph/operators/reductions.hpp"
#include "references/graph/operators/softmax.hpp"

// A kernel may round the scaled queries, the scores and the probabilities. The probes follow those roundings
// through both products.
namespace nnbench::graph {
namespace {

enum AttentionInput : std::uint8_t {
    query_input,
    key_input,
    value_input,
    mask_input,
    past_key_input,
    past_value_input,
    key_count_input
};

/// [batch, heads, tokens, width]
Operand by_heads(Lowering& lowering, AttentionInput input) {
    const Operand& x = lowering.input(input);
    if (x.rank() == 4) return x;
    const Index heads = lowering.integer(input == query_input ? "q_num_heads" : "kv_num_heads");
    require(x.rank() == 3 && heads > 0, "it needs inputs of rank 4, or of rank 3 with their counts of heads");
    return transpose(lowering, reshape(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}), {0, 2, 1, 3});
}

Operand with_past(Lowering& lowering, AttentionInput input, AttentionInput past) {
    const Operand x = by_heads(lowering, input);
    return lowering.has_input(past) ? concatenate(lowering, {lowering.input(past), x}, 2) : x;
}

/// Each head of `shared` serves a group of the heads of `x`.
Operand multiply_heads(Lowering& lowering, const Operand& x, const Operand& shared) {
    const Shape& shape = x.shape;
    const Index groups = shared.shape[1];
    require(shared.shape[0] == shape[0] && groups > 0 && shape[1] % groups == 0,
            "its keys and values do not fit the batch and the heads of its queries");
    const Operand grouped = reshape(x, {shape[0], groups, shape[1] / groups * shape[2], shape[3]});
    return reshape(multiply_batches(lowering, grouped, shared, FactorRoles::data),
                   {shape[0], shape[1], shape[2], shared.shape[3]});
}

Operand hidden_score(Lowering& lowering, Element element) {
    return lowering.scalar(-std::numeric_limits<double>::infinity(), element);
}

Operand apply_given_mask(Lowering& lowering, const Operand& scores) {
    Operand mask = lowering.input(mask_input);
    const bool is_boolean = mask.element == Element::boolean;
    // A short mask hides the last keys.
    if (mask.rank() > 0 && mask.shape.back() != 1 && mask.shape.back() < scores.shape[3]) {
        Shape rest = mask.shape;
        rest.back() = scores.shape[3] - rest.back();
        const Operand hidden =
            is_boolean ? lowering.scalar(0, mask.element) : hidden_score(lowering, mask.element);
        mask = concatenate(lowering, {mask, expand(lowering, hidden, rest)}, mask.rank() - 1);
    }
    require(broadcast_shape(scores.shape, mask.shape) == scores.shape, "its mask is larger than its scores");
    if (is_boolean) return choose(lowering, mask, scores, hidden_score(lowering, scores.element));
    return lowering.rounded(add(lowering, scores, mask));
}

Operand apply_masks(Lowering& lowering, Operand scores) {
    if (lowering.has_input(mask_input)) scores = apply_given_mask(lowering, scores);
    const Shape shape = scores.shape;
    const auto integer = [&](Index value) {
        return lowering.scalar(static_cast<double>(value), Element::i64);
    };
    const auto hide_after = [&](const Operand& last_key) {
        const Operand is_seen = is_at_most(lowering, lowering.count_up_to(shape[3]), last_key);
        scores = choose(lowering, is_seen, scores, hidden_score(lowering, scores.element));
    };
    // The keys that come before the first query.
    Operand earlier =
        integer(lowering.has_input(past_key_input) ? lowering.input(past_key_input).shape[2] : 0);
    if (lowering.has_input(key_count_input)) {
        const Operand counts = reshape(lowering.input(key_count_input), {shape[0], 1, 1, 1});
        lowering.note(counts, {.index_limit = shape[3] + 1});
        hide_after(subtract(lowering, counts, integer(1)));
        earlier = subtract(lowering, counts, integer(shape[2]));
    }
    if (lowering.integer("is_causal") != 0)
        hide_after(add(lowering, reshape(lowering.count_up_to(shape[2]), {shape[2], 1}), earlier));
    return scores;
}

/// A query that sees no key gets zeros.
Operand attention_weights(Lowering& lowering, const Operand& scores) {
    Operand weights =
        lowering.rounded(softmax(lowering, scores, {3}, SoftmaxResult::probabilities, Spelling::one_node));
    if (!lowering.has_input(mask_input) && !lowering.has_input(key_count_input)) return weights;
    const Operand sees_none = is_at_most(lowering, reduce(lowering, scores, {3}, Combine::maximum),
                                         hidden_score(lowering, scores.element));
    return choose(lowering, sees_none, lowering.scalar(0, scores.element), weights);
}

Operands lower_attention(Lowering& lowering) {
    const Operand q = by_heads(lowering, query_input);
    const Operand k = with_past(lowering, key_input, past_key_input);
    const Operand v = with_past(lowering, value_input, past_value_input);
    const double factor = lowering.real("scale", 1 / std::sqrt(static_cast<double>(q.shape[3])));
    const Operand scaled = lowering.rounded(scale(lowering, q, factor));

    Operands stages{lowering.rounded(multiply_heads(lowering, scaled, transpose(lowering, k, {0, 1, 3, 2})))};
    stages.push_back(stages.back());
    if (const double cap = lowering.real("softcap"); cap > 0)
        stages.back() = lowering.rounded(
            scale(lowering, hyperbolic_tangent(lowering, scale(lowering, stages[0], 1 / cap)), cap));
    stages.push_back(apply_masks(lowering, stages.back()));
    stages.push_back(attention_weights(lowering, stages.back()));

    Operand y = lowering.rounded(multiply_heads(lowering, stages.back(), v));
    if (lowering.input(query_input).rank() == 3)
        y = reshape(transpose(lowering, y, {0, 2, 1, 3}), {y.shape[0], y.shape[2], y.shape[1] * y.shape[3]});
    const Index shown = lowering.integer("qk_matmul_output_mode");
    require(shown >= 0 && shown < std::ssize(stages), "qk_matmul_output_mode must lie between 0 and 3");
    return {y, k, v, stages[shown]};
}

}  // namespace

void add_attention(LoweringTable& table) {
    table["Attention"] = lower_attention;
}

}  // namespace nnbench::graph
