#pragma once

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// Finds softmax, log-softmax and norms that a graph spells out, and keeps them whole. Their bounds then
/// allow for the usual ways to compute them, besides the spelled one.
class Patterns {
public:
    /// The node's outputs: from the whole pattern if the node ends one, and otherwise from `plain`.
    Operands lower(Lowering& lowering, const Lower& plain);

private:
    /// The node that made a result.
    struct Origin {
        std::string type;
        Operands operands;
        Shape shape;
        Axes axes;  ///< Of a reduction or a softmax.
    };

    struct Reduced {
        Operand x;
        Axes axes;
    };

    [[nodiscard]] const Origin* origin(const Operand& value, std::string_view type) const;
    /// If `value` is a reduction that broadcasts back along its axes.
    [[nodiscard]] std::optional<Reduced> reduced(const Operand& value, std::string_view type) const;
    /// x, if `value` is x less a reduction of x.
    [[nodiscard]] std::optional<Operand> before_subtracting(const Operand& value, std::string_view type,
                                                            const Axes& axes) const;
    /// t, if `value` is Σ exp(t).
    [[nodiscard]] std::optional<Reduced> summed_exponents(const Operand& value) const;
    /// x, if `value` is x².
    [[nodiscard]] std::optional<Operand> squared(const Operand& value) const;
    /// Whether a BatchNormalization is given the mean and the variance of its own batch.
    [[nodiscard]] bool has_own_statistics(const Lowering& lowering) const;
    /// v, if `value` is 1/√v.
    [[nodiscard]] std::optional<Operand> under_reciprocal_root(const Operand& value) const;

    std::optional<Operand> match(Lowering& lowering);
    Operand whole_softmax(Lowering& lowering, const Reduced& exponents, bool is_log) const;
    /// Of `deviation` / √`radicand`.
    std::optional<Operand> match_norm(Lowering& lowering, const Operand& deviation, Operand radicand) const;

    std::map<Index, Origin> origins_;
};

}  // namespace nnbench::graph
