#pragma once

#include <cmath>

#include "references/optim/settings.hpp"
#include "references/rules/lanes.hpp"
#include "references/rules/map.hpp"

// A step in f64, beside the error that a right kernel may have. docs/optimizers.md derives it.
namespace nnbench::optim {

using rules::Lanes;
using Bounded = rules::Bounded<Lanes>;

struct Updated {
    Bounded w;  ///< Before it is rounded to the dtype.
    Bounded m;
    Bounded v;
    Bounded sign_argument;  ///< Lion only.
};

inline Lanes sign(const Lanes& value) {
    return (value > 0).select(Lanes::Ones(), 0.0) - (value < 0).select(Lanes::Ones(), 0.0);
}

class Update {
public:
    Update(const Settings& settings, const Promise& promise)
        : settings_(settings),
          accumulator_(formats_of(promise, settings.dtype).accumulator),
          intermediates_(format_of(promise.intermediates)),
          step_(accumulator_.step()),
          flush_(accumulator_.smallest_normal),
          correction1_(correction(settings.beta1)),
          correction2_(correction(settings.beta2)) {}

    template <Rule rule>
    [[nodiscard]] Updated apply(const Lanes& w, const Lanes& stored_g, const Lanes& m, const Lanes& v) const {
        const Lanes scaled = stored_g * settings_.grad_scale;
        const TensorFormats& formats = settings_.formats;
        const Bounded g = passed({scaled, 2 * step_ * scaled.abs() +
                                              rules::load(formats.g, stored_g).error * settings_.grad_scale});
        if constexpr (rule == Rule::sgd) {
            return {.w = descend(w, g)};
        } else if constexpr (rule == Rule::lion) {
            const Bounded argument = blend(formats.m, m, g, settings_.beta1);
            return {.w = descend(w, rules::exact(sign(argument.value))),
                    .m = rules::narrow(accumulator_, formats.m, blend(formats.m, m, g, settings_.beta2)),
                    .sign_argument = argument};
        } else {
            Bounded square = rules::product(g, g);
            square.error += step_ * square.value;
            // The step may use the new state as it is stored.
            const Bounded new_m =
                rules::narrow(accumulator_, formats.m, blend(formats.m, m, g, settings_.beta1));
            const Bounded new_v =
                rules::narrow(accumulator_, formats.v, blend(formats.v, v, square, settings_.beta2));
            return {.w = descend(w, passed(adam_direction(new_m, new_v))), .m = new_m, .v = new_v};
        }
    }

private:
    [[nodiscard]] Bounded passed(const Bounded& value) const {
        return rules::narrow(accumulator_, intermediates_, value);
    }

    /// A kernel may get β as an f32 and subtract it from 1 itself.
    static double scalar_error(double beta) { return std::abs(beta - round_to(DType::f32, beta)); }

    /// 1 − β^step, with the power taken as exp2(step·log2 β) at the accuracy that Vulkan asks for.
    [[nodiscard]] rules::Bounded<> correction(double beta) const {
        constexpr double step = format_of(DType::f32).step();
        if (!settings_.has_v() || beta == 0) return {1, 0};
        const double logarithm = std::log(beta);
        const double exponent_error =
            settings_.step * (0x1p-21 * std::log(2.0) + scalar_error(beta) / beta - 7 * step * logarithm);
        const double power = std::pow(beta, settings_.step);
        const double highest = std::exp(settings_.step * logarithm + exponent_error) * (1 + 3 * step);
        return {1 - power, highest - power + step_ * (1 - power)};
    }

    /// β·state + (1−β)·fresh, in that form or as state + (1−β)·(fresh − state).
    [[nodiscard]] Bounded blend(const NumberFormat& held, const Lanes& state, const Bounded& fresh,
                                double beta) const {
        const Lanes sizes = state.abs() + fresh.value.abs();
        // A flush in the arithmetic itself is counted last.
        const Lanes lost = held.smallest_normal > flush_ ? rules::load(held, state).error : Lanes::Zero();
        return {beta * state + (1 - beta) * fresh.value,
                lost + (1 - beta) * fresh.error + scalar_error(beta) * sizes +
                    4 * step_ * (state.abs() + (1 - beta) * fresh.value.abs()) +
                    (sizes > 0).select(Lanes::Constant(4 * flush_), 0.0)};
    }

    /// m̂/(√v̂ + eps), from both ends of each operand's interval, since v may be all error.
    [[nodiscard]] Bounded adam_direction(const Bounded& m, const Bounded& v) const {
        const auto quotient = [&](double side) -> Lanes {
            const Lanes m_hat =
                (m.value.abs() + side * m.error) * (1 / (correction1_.value - side * correction1_.error));
            const Lanes v_hat =
                (v.value - side * v.error).max(0.0) * (1 / (correction2_.value + side * correction2_.error));
            return m_hat / (v_hat.sqrt() + settings_.eps);
        };
        const Lanes exact = quotient(0);
        const Lanes highest = quotient(1);
        // The last ones are eps and its addition.
        constexpr double roundings = 3 * rules::division_steps + 2 * rules::root_steps + 2.5;
        return {(m.value < 0).select(-exact, exact),
                rules::between(exact, quotient(-1), highest).error + roundings * step_ * highest};
    }

    /// w − lr·(direction + decay·w), in that form or as w·(1 − lr·decay) − lr·direction.
    [[nodiscard]] Bounded descend(const Lanes& w, const Bounded& direction) const {
        const double lr = settings_.lr;
        const Lanes decayed = settings_.decay * w;
        const Lanes move = lr * (direction.value.abs() + decayed.abs());
        const bool may_lose_lr = lr < format_of(DType::f32).smallest_normal;
        return {w - lr * (direction.value + decayed),
                (may_lose_lr ? move : Lanes::Zero()) + lr * direction.error +
                    step_ * (2 * w.abs() + 4 * move) +
                    rules::load(settings_.formats.w, w).error * (1 + lr * settings_.decay) +
                    2 * (1 + lr) * flush_};
    }

    Settings settings_;
    NumberFormat accumulator_;
    NumberFormat intermediates_;
    double step_;
    double flush_;
    rules::Bounded<> correction1_;
    rules::Bounded<> correction2_;
};

}  // namespace nnbench::optim
