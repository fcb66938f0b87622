#pragma once

#include <algorithm>
#include <cmath>

#include "references/optim/settings.hpp"
#include "references/rounding.hpp"

// One element's step in f64, beside the error that a right kernel may have. docs/optimizers.md derives it.
namespace nnbench::optim {

struct Inexact {
    double value = 0;
    double error = 0;
};

struct Updated {
    Inexact w;  ///< Before it is rounded to the dtype.
    Inexact m;
    Inexact v;
    Inexact sign_argument;  ///< Lion only.
};

inline double sign(double value) {
    return static_cast<double>(static_cast<int>(value > 0) - static_cast<int>(value < 0));
}

/// Whether a right kernel may see any of the three signs. An exact zero has no error, and is no kink.
inline bool is_at_kink(Inexact argument) {
    return std::abs(argument.value) < argument.error;
}

class Update {
public:
    Update(const Settings& settings, Precision precision)
        : settings_(settings),
          step_(rounding::step(rounding::accumulator(precision))),
          flush_(rounding::smallest_normal(rounding::accumulator(precision))),
          correction1_(correction(settings.beta1)),
          correction2_(correction(settings.beta2)) {}

    template <Rule rule>
    [[nodiscard]] Updated apply(double w, double stored_g, double m, double v) const {
        const double scaled = stored_g * settings_.grad_scale;
        const Inexact g{scaled, 2 * step_ * std::abs(scaled) + flushed(stored_g) * settings_.grad_scale};
        if constexpr (rule == Rule::sgd) {
            return {.w = descend(w, g)};
        } else if constexpr (rule == Rule::lion) {
            const Inexact argument = blend(m, g, settings_.beta1);
            return {.w = descend(w, {sign(argument.value), 0}),
                    .m = blend(m, g, settings_.beta2),
                    .sign_argument = argument};
        } else {
            const Inexact square{scaled * scaled,
                                 (2 * std::abs(scaled) + g.error) * g.error + step_ * scaled * scaled};
            const Inexact new_m = blend(m, g, settings_.beta1);
            const Inexact new_v = blend(v, square, settings_.beta2);
            return {.w = descend(w, adam_direction(new_m, new_v)), .m = new_m, .v = new_v};
        }
    }

private:
    /// A kernel may get β as an f32 and subtract it from 1 itself.
    static double scalar_error(double beta) { return std::abs(beta - round_to(DType::f32, beta)); }

    /// 1 − β^step, with the power taken as exp2(step·log2 β) at the accuracy that Vulkan asks for.
    [[nodiscard]] Inexact correction(double beta) const {
        constexpr double step = rounding::step(DType::f32);
        if (!settings_.has_v() || beta == 0) return {1, 0};
        const double logarithm = std::log(beta);
        const double exponent_error =
            settings_.step * (0x1p-21 * std::log(2.0) + scalar_error(beta) / beta - 7 * step * logarithm);
        const double power = std::pow(beta, settings_.step);
        const double highest = std::exp(settings_.step * logarithm + exponent_error) * (1 + 3 * step);
        return {1 - power, highest - power + step_ * (1 - power)};
    }

    /// What is lost if a stored denormal is read as zero.
    [[nodiscard]] double flushed(double stored) const {
        return std::abs(stored) < rounding::smallest_normal(settings_.dtype) ? std::abs(stored) : 0;
    }

    /// β·state + (1−β)·fresh, in that form or as state + (1−β)·(fresh − state).
    [[nodiscard]] Inexact blend(double state, Inexact fresh, double beta) const {
        const double sizes = std::abs(state) + std::abs(fresh.value);
        return {beta * state + (1 - beta) * fresh.value,
                (1 - beta) * fresh.error + scalar_error(beta) * sizes +
                    4 * step_ * (std::abs(state) + (1 - beta) * std::abs(fresh.value)) +
                    (sizes > 0 ? 4 * flush_ : 0)};
    }

    /// m̂/(√v̂ + eps), from both ends of each operand's interval, since v may be all error.
    [[nodiscard]] Inexact adam_direction(Inexact m, Inexact v) const {
        const auto quotient = [&](double side) {
            const double m_hat =
                (std::abs(m.value) + side * m.error) * (1 / (correction1_.value - side * correction1_.error));
            const double v_hat = std::max(v.value - side * v.error, 0.0) *
                                 (1 / (correction2_.value + side * correction2_.error));
            return m_hat / (std::sqrt(v_hat) + settings_.eps);
        };
        const double exact = quotient(0);
        const double highest = quotient(1);
        // Three divisions at 2.5 steps, two roots at 4.5, eps and its addition.
        constexpr double roundings = 19;
        return {std::copysign(exact, m.value),
                std::max(highest - exact, exact - quotient(-1)) + roundings * step_ * highest};
    }

    /// w − lr·(direction + decay·w), in that form or as w·(1 − lr·decay) − lr·direction.
    [[nodiscard]] Inexact descend(double w, Inexact direction) const {
        const double lr = settings_.lr;
        const double decayed = settings_.decay * w;
        const double move = lr * (std::abs(direction.value) + std::abs(decayed));
        const bool may_lose_lr = lr < rounding::smallest_normal(DType::f32);
        return {w - lr * (direction.value + decayed),
                (may_lose_lr ? move : 0) + lr * direction.error + step_ * (2 * std::abs(w) + 4 * move) +
                    flushed(w) * (1 + lr * settings_.decay) + 2 * (1 + lr) * flush_};
    }

    Settings settings_;
    double step_;
    double flush_;
    Inexact correction1_;
    Inexact correction2_;
};

}  // namespace nnbench::optim
