#pragma once

#include <array>

#include "references/graph/lowering.hpp"

namespace nnbench::graph {

/// A function of up to three elements, which broadcast against each other.
struct Function {
    using Plain = std::array<double, 3>;
    using Bounded = std::array<rules::Bounded<>, 3>;

    double (*value)(const Plain& x) = nullptr;
    /// `y` is the value, and `format` that of the arithmetic.
    double (*error)(const NumberFormat& format, const Bounded& x, double y) = nullptr;
    Traits traits;
    bool is_addition = false;
    /// If `traits.has_kinks`: the other right answer with its error, where the first operand is uncertain.
    rules::Bounded<> (*other_side)(const Bounded& x) = nullptr;
};

inline constexpr Traits exact_traits{.kind = Traits::Kind::selects, .keeps_integers = true};

/// The result has the first operand's element type, unless another is given.
Operand map(Lowering& lowering, const Function& function, const Operands& operands,
            std::optional<Element> element = std::nullopt);

/// A node that is `function` of all its inputs.
Lower as_node(const Function& function);

/// The error of f(x) where f is monotonic between its turning points.
template <typename F>
double carried_error(const F& f, const rules::Bounded<>& x, double y,
                     std::initializer_list<double> turning_points = {}) {
    if (x.error == 0) return 0;
    double error = std::max(std::abs(f(x.value - x.error) - y), std::abs(f(x.value + x.error) - y));
    for (const double point : turning_points) {
        if (std::abs(point - x.value) < x.error) error = std::max(error, std::abs(f(point) - y));
    }
    return error;
}

}  // namespace nnbench::graph
