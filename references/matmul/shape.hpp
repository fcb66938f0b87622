#pragma once

#include <array>
#include <string_view>

#include "harness/core/case.hpp"

namespace nnbench::matmul {

/// A case's values hold these by their numbers, and so do the kernels.
enum class Order { row, column };
enum class Activation { identity, relu, swish, gelu, gelu_tanh };

inline constexpr auto order_names = std::to_array<std::string_view>({"row", "column"});
inline constexpr auto activation_names =
    std::to_array<std::string_view>({"identity", "relu", "swish", "gelu", "gelu-tanh"});

/// One factor of each product of a batch. Its lines are the rows of a, or the columns of b.
struct Operand {
    struct Place {
        Index batch;
        Index line;
        Index term;
    };

    Index lines = 1;
    Index terms = 1;
    bool is_k_major = true;  ///< Whether the terms of a line are neighbours in memory.

    /// The length of the contiguous axis.
    [[nodiscard]] Index pitch() const { return is_k_major ? terms : lines; }

    [[nodiscard]] Index index(Index batch, Index line, Index term) const {
        return batch * lines * terms + (is_k_major ? line * terms + term : term * lines + line);
    }

    [[nodiscard]] Place place(Index index) const {
        const Index batch = index / (lines * terms);
        const Index rest = index - batch * lines * terms;
        return is_k_major ? Place{batch, rest / terms, rest % terms}
                          : Place{batch, rest % lines, rest / lines};
    }
};

struct Shape {
    Index batch = 1;
    Index m = 1;
    Index n = 1;
    Index k = 1;
    Order a_order = Order::row;
    Order b_order = Order::column;
    bool bias = false;
    Activation activation = Activation::identity;

    static Shape of(const Case& problem) {
        return {.batch = problem.size("batch"),
                .m = problem.size("m"),
                .n = problem.size("n"),
                .k = problem.size("k"),
                .a_order = static_cast<Order>(problem.size("a_order")),
                .b_order = static_cast<Order>(problem.size("b_order")),
                .bias = problem.size("bias") != 0,
                .activation = static_cast<Activation>(problem.size("activation"))};
    }

    [[nodiscard]] Operand a() const { return {m, k, a_order == Order::row}; }
    [[nodiscard]] Operand b() const { return {n, k, b_order == Order::column}; }
    [[nodiscard]] Index outputs() const { return batch * m * n; }
    /// Whether the activation of an integer is one.
    [[nodiscard]] bool keeps_integers() const {
        return activation == Activation::identity || activation == Activation::relu;
    }
};

}  // namespace nnbench::matmul
