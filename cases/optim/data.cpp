#include "cases/optim/data.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "cases/hard_patterns.hpp"
#include "references/optim/settings.hpp"
#include "references/pieces.hpp"
#include "references/widest_vectors.hpp"

namespace nnbench::optim {
namespace {

enum class Pattern {
    near_eps,        ///< g, m and √v̂ about eps, which shows where eps is added.
    at_rest,         ///< g, m and v are zero: 0/eps, and Lion's sign of zero.
    large_gradient,  ///< Its square overflows f16.
    cancelling,      ///< β₁m + (1−β₁)g is within rounding of zero.
    zero_weight,     ///< The update alone, at the dtype's full precision.
    large_weight,    ///< Decay outweighs the update.
    zero_gradient,   ///< The state moves the weight by itself.
    fresh_state,     ///< m and v are zero and g is not, as on an element's first step.
    all_zero,        ///< w is zero too: padding, or a bias that never had a gradient.
    tiny_gradient,   ///< With no state. It is far below eps, and its square underflows.
    top_gradient,    ///< As large as leaves every result finite.
    top_weight,      ///< Likewise.
    after_spike,     ///< The state dwarfs g.
    ordinary,
    only_eps,  ///< Stands in for `near_eps` in f16, which flushes eps²: v is zero, and eps alone divides m.
};

/// Thirteen, so that each hard pattern meets every lane of a vector.
constexpr Index hard_patterns = static_cast<Index>(Pattern::ordinary);

/// Whether the arithmetic, or the state that it updates, lacks the range of f32.
bool has_short_range(const Settings& settings, const NumberFormat& arithmetic) {
    return std::min({arithmetic.largest, settings.formats.m.largest, settings.formats.v.largest}) < 0x1p127;
}

/// Of g: it undoes grad_scale as far as f16's range allows.
double stored_gradient_size(const Settings& settings) {
    return std::clamp(1 / settings.grad_scale, 0x1p-6, 0x1p13);
}

/// What takes a pattern's place where the range is that of f16.
Pattern for_short_range(Pattern pattern, const Settings& settings) {
    const bool loses_eps = settings.has_v() && settings.eps < format_of(DType::f16).smallest_normal;
    switch (pattern) {
        case Pattern::near_eps:
            return settings.has_v() && !loses_eps ? Pattern::only_eps : Pattern::ordinary;
        case Pattern::at_rest:
        case Pattern::fresh_state:
        case Pattern::all_zero:
            return loses_eps ? Pattern::ordinary : pattern;
        case Pattern::zero_gradient:
            // A small β₂ leaves nothing of v either.
            return loses_eps && settings.beta2 < 0.5 ? Pattern::ordinary : pattern;
        case Pattern::large_gradient:
        case Pattern::tiny_gradient:
        case Pattern::top_gradient:
        case Pattern::after_spike:
            return Pattern::ordinary;
        default:
            return pattern;
    }
}

/// Sparse gradients leave whole rows alone, and a kernel may skip a vector or a tile of zeros. So each of
/// these also gets a run of an eighth of the elements.
constexpr std::array run_patterns{Pattern::zero_gradient, Pattern::at_rest, Pattern::fresh_state};
constexpr Index least_run = 8;

/// Before it is rounded to the dtypes.
struct Element {
    double w = 0;
    double g = 0;
    double m = 0;
    double v = 0;
};

class Generator {
public:
    /// `range` is what the weights pass through.
    Generator(const Case& problem, const Settings& settings, const NumberFormat& range, Noise noise)
        : settings_(settings),
          g_dtype_(problem.tensor("g").dtype),
          top_weight_(range.largest / std::max({1.0, settings.decay, settings.lr * settings.decay})),
          w_(noise.stream("w")),
          g_(noise.stream("g")),
          m_(noise.stream("m")),
          v_(noise.stream("v")),
          spread_(noise.stream("spread")),
          stored_size_(stored_gradient_size(settings)),
          widest_spread_(std::min(settings.formats.w.significand_bits - 5, 6)),
          weight_size_(std::clamp(settings.lr, 0x1p-10, 1.0)),
          top_gradient_(top_gradient()),
          has_room_for_largest_gradient_(has_room_for_largest_gradient()),
          m_share_(settings.correction(settings.beta1)),
          v_share_(settings.has_v() ? settings.correction(settings.beta2) : 0),
          largest_m_(settings.has_v() ? 0x1p100 * settings.eps * m_share_
                                      : std::numeric_limits<double>::infinity()) {}

    [[nodiscard]] Element ordinary(Index index) const { return ordinary(index, stored_size_); }

    /// What takes the place of the ordinary `element`.
    [[nodiscard]] Element replace(Element element, Index index, Pattern pattern) const {
        switch (pattern) {
            case Pattern::near_eps:
                return ordinary(index, std::min(near_eps() / settings_.grad_scale, stored_size_));
            case Pattern::only_eps:
                return {
                    .w = element.w,
                    .m = std::copysign(spread_.uniform(index, 8, 16), element.m) * settings_.eps * m_share_};
            case Pattern::at_rest:
                return {.w = element.w};
            case Pattern::large_gradient:
                element.g = gradient(std::copysign(spread_.uniform(index, 300, 400), element.g));
                break;
            case Pattern::cancelling:
                element.m = (settings_.beta1 - 1) / std::max(settings_.beta1, 0x1p-4) *
                            round_to(g_dtype_, element.g) * settings_.grad_scale;
                break;
            case Pattern::zero_weight:
                element.w = 0;
                break;
            case Pattern::large_weight:
                element.w = weight(4 * w_.bell(index));
                break;
            case Pattern::zero_gradient:
                element.g = 0;
                break;
            case Pattern::fresh_state:
                return {.w = element.w, .g = element.g};
            case Pattern::all_zero:
                // The products keep the signs, as a mask does.
                return {.w = 0 * element.w, .g = 0 * element.g, .m = 0 * element.m};
            case Pattern::tiny_gradient:
                return {.w = element.w, .g = gradient(2 * tiny_gradient() * most_of_one(index, element.g))};
            case Pattern::top_gradient:
                element.g = index % 2 == 0 && has_room_for_largest_gradient_
                                ? std::copysign(top_gradient_, element.g)
                                : gradient(top_gradient_ * most_of_one(index, element.g));
                break;
            case Pattern::top_weight:
                element.w = weight(top_weight_ * most_of_one(index, element.w));
                break;
            case Pattern::after_spike:
                // With a β₂ of 0, v forgets the spike at once, and m̂/√v̂ would overflow w.
                if (settings_.has_v() && settings_.beta2 < 0.5) break;
                element.m *= 0x1p40;
                element.v *= 0x1p80;
                break;
            case Pattern::ordinary:
                break;
        }
        return element;
    }

private:
    /// Weights are 1 to 64 times the update, or to 8 in bf16. At size 1, the default lr would move f16 by a
    /// single step.
    [[nodiscard, gnu::always_inline]] Element ordinary(Index index, double stored_size) const {
        const double size = stored_size * settings_.grad_scale;
        const auto spread = static_cast<double>(1 << spread_.below(index, widest_spread_ + 1));
        return {.w = weight(w_.bell(index) * weight_size_ * spread),
                .g = gradient(g_.bell(index) * stored_size),
                .m = m_.bell(index) * std::min(size / 2, largest_m_),
                .v = v_.uniform(index, 0.25, 2) * size * size * v_share_};
    }

    [[nodiscard]] double most_of_one(Index index, double sign) const {
        return std::copysign(spread_.uniform(index, 0.6, 0.9), sign);
    }

    [[nodiscard]] double tiny_gradient() const {
        return std::max(1e-25 / settings_.grad_scale, settings_.formats.g.smallest_normal);
    }

    /// How far a stored g of 1 moves w, where that is in proportion.
    [[nodiscard]] double move_by_gradient() const {
        return settings_.rule == Rule::sgd ? settings_.lr * settings_.grad_scale : 0;
    }

    /// Adam squares it, scaled or not.
    [[nodiscard]] double top_gradient() const {
        const double scaled = settings_.has_v() ? 0x1p62 : format_of(DType::f32).largest;
        const double moved =
            move_by_gradient() > 0 ? settings_.formats.w.largest / move_by_gradient() : HUGE_VAL;
        return std::min({settings_.formats.g.largest, moved, scaled / std::max(settings_.grad_scale, 1.0)});
    }

    /// The last finite value of a format that is narrower than the arithmetic is easily taken for an
    /// overflow.
    [[nodiscard]] bool has_room_for_largest_gradient() const {
        const TensorFormats& formats = settings_.formats;
        return top_gradient() == formats.g.largest && !formats.g.holds(format_of(DType::f32)) &&
               move_by_gradient() * formats.g.largest < formats.w.largest / 2;
    }

    [[nodiscard]] double near_eps() const { return settings_.has_v() ? settings_.eps : 1e-8; }

    /// A device may flush a denormal input, which would only loosen the bound.
    static double flushed(const NumberFormat& format, double value) {
        return std::abs(value) < format.smallest_normal ? 0 : value;
    }

    [[nodiscard]] double weight(double value) const { return flushed(settings_.formats.w, value); }
    [[nodiscard]] double gradient(double value) const { return flushed(settings_.formats.g, value); }

    Settings settings_;
    DType g_dtype_;
    double top_weight_;
    Noise w_;
    Noise g_;
    Noise m_;
    Noise v_;
    Noise spread_;
    double stored_size_;
    int widest_spread_;
    double weight_size_;
    double top_gradient_;
    bool has_room_for_largest_gradient_;
    double m_share_;    ///< m has had `step` steps to grow from zero.
    double v_share_;    ///< Likewise.
    double largest_m_;  ///< Where v is zero, m̂/eps must stay within f32's range.
};

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    // The scaled gradient is an intermediate, and must be in range like the arithmetic.
    Capacity capacity = Capacity::of(problem, Promise{});
    capacity.sums = intersection(Capacity::of(problem, promise).sums, format_of(promise.intermediates));
    return trials_with_patterns(problem, capacity, problem.size("count"), hard_patterns);
}

std::optional<std::string> why_uncheckable(const Case& problem, const Promise& promise) {
    const Settings settings = settings_of(problem);
    const double size = stored_gradient_size(settings) * settings.grad_scale;
    if (!has_short_range(settings, format_of(promise.intermediates)) || size <= 32) return std::nullopt;
    return fmt::format("the scaled gradients at grad_scale={} overflow f16", settings.grad_scale);
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Settings settings = settings_of(problem);
    const Capacity capacity = Capacity::of(problem, trial);
    const bool is_short = has_short_range(settings, capacity.sums);
    const Generator generator(problem, settings, intersection(settings.formats.w, capacity.sums), noise);
    const bool is_hard = trial.kind == Trial::Kind::hard;
    const Index first = first_pattern(trial, settings.count);
    const Index run = settings.count / 8;
    const auto pattern_at = [&](Index index) {
        const bool is_in_run = run >= least_run && index >= 4 * run && index < 7 * run;
        const Pattern pattern =
            is_in_run ? run_patterns[index / run - 4] : static_cast<Pattern>((first + index) % hard_patterns);
        return is_short ? for_short_range(pattern, settings) : pattern;
    };
    Tensors inputs = allocate_inputs(problem);
    for_each_piece({{0, settings.count}}, [&](const Piece& piece) {
        std::array<double, Piece::capacity> w, g, m, v;
        const auto set = [&](Index i, const Element& element) {
            w[i] = element.w;
            g[i] = element.g;
            m[i] = element.m;
            v[i] = element.v;
        };
        with_widest_vectors([&](auto /*lanes*/) {
            // Copies cannot alias the arrays, so the loop is vectorised.
            const Generator own = generator;
            for (Index i = 0, start = piece.first, size = piece.size; i < size; ++i)
                set(i, own.ordinary(start + i));
        });
        for (Index i = 0; is_hard && i < piece.size; ++i) {
            const Index index = piece.first + i;
            set(i, generator.replace({w[i], g[i], m[i], v[i]}, index, pattern_at(index)));
        }
        inputs.at("w").store(piece.first, std::span(w).first(piece.size));
        inputs.at("g").store(piece.first, std::span(g).first(piece.size));
        if (settings.has_m()) inputs.at("m").store(piece.first, std::span(m).first(piece.size));
        if (settings.has_v()) inputs.at("v").store(piece.first, std::span(v).first(piece.size));
    });
    return inputs;
}

}  // namespace nnbench::optim
