#include <algorithm>
#include <cmath>

#include "cases/conv/gradients/mirrored_data.hpp"
#include "cases/conv/gradients/operations.hpp"
#include "cases/random_values.hpp"
#include "cases/trial_series.hpp"
#include "references/conv/gradients/reference.hpp"
#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

namespace wgrad_trial {
constexpr const char* integers = "integers";
constexpr const char* wide_x = "wide-x";
constexpr const char* wide_dy = "wide-dy";
constexpr const char* mirrored = "mirrored";
constexpr const char* trained = "trained";
constexpr const char* positive = "positive";
constexpr const char* real = "real";
}  // namespace wgrad_trial

Index pixels_of(const ConvShape& shape) {
    return shape.n * shape.out_positions();
}

/// Integers for x and dy, of magnitudes up to these, in which a filter has up to `pixels` that are not zero.
struct PixelIntegers {
    Index x = 1;
    Index dy = 1;
    Index pixels = 1;

    /// The largest that leave every pixel in use; failing that, the most pixels.
    static PixelIntegers ordinary(const ConvShape& shape, const Capacity& capacity) {
        const Index range = capacity.results.integer_range();
        for (const auto [x, dy] : {std::array<Index, 2>{7, 7}, {7, 3}, {3, 3}, {3, 2}, {2, 2}, {2, 1}}) {
            if (exact_terms(range, x * dy) >= pixels_of(shape)) return {x, dy, pixels_of(shape)};
        }
        return {.pixels = exact_terms(range, 1)};
    }

    /// At least 12 bits in x, which TF32 lacks, and up to 20, which a pair of bf16 lacks.
    static PixelIntegers wide(const ConvShape& shape, const Capacity& capacity) {
        const Index range = capacity.results.integer_range();
        const Index x = std::clamp<Index>(exact_product(range, pixels_of(shape)), 4095, (1 << 20) - 1);
        return {.x = x, .pixels = exact_terms(range, x)};
    }
};

bool has_f32_sums(const Capacity& capacity) {
    return capacity.sums.holds(format_of(DType::f32));
}

/// Narrow sums have no room for mirrored data, so a series of trials shares out the pixels.
Index pixel_series_length(const Case& problem, const Capacity& capacity) {
    if (has_f32_sums(capacity)) return 1;
    const ConvShape shape = ConvShape::of(problem);
    const Index wanted =
        Deal::hands_for(pixels_of(shape), PixelIntegers::ordinary(shape, capacity).pixels * shape.k);
    return std::min<Index>(wanted, is_small_product(problem) ? 16 : 2);
}

/// Where a filter has no room for all pixels, the filters of `trials` trials share them out.
Tensors pixel_integer_inputs(const Case& problem, const PixelIntegers& sizes, Noise noise, Index trials = 1,
                             Index trial = 0) {
    const ConvShape shape = ConvShape::of(problem);
    const Index hands = std::min(shape.k * trials, ceil_div(pixels_of(shape), sizes.pixels));
    const Deal deal(pixels_of(shape), hands, sizes.pixels);
    const auto draw = [&](const char* name, Index most) {
        return [most, stream = noise.stream(name)](Index index) {
            return signed_integer(stream, index, most > 7 ? most / 2 : 1, most);
        };
    };
    Tensors inputs = allocate_inputs(problem);
    inputs.at("x").generate(draw("x", sizes.x));
    inputs.at("dy").generate(
        [&, value = draw("dy", sizes.dy), indexing = ConvIndexing::of_y(shape)](Index index) {
            if (sizes.pixels >= pixels_of(shape)) return value(index);
            const auto [sample, filter, position] = indexing.place(index);
            const bool is_kept =
                deal.number((trial * shape.k + filter) % hands, sample * indexing.positions + position) >= 0;
            return is_kept ? value(index) : 0;
        });
    return inputs;
}

/// Rectified and dead channels, masked samples and pixels, large activations and tiny gradients.
void give_trained_values(const ConvShape& shape, const NumberFormat& range, Tensors& inputs, Noise noise) {
    const double large = power_of_two_in(range.largest / 7);
    const Index turn = noise.stream("parts").integer(0, 0, 6);
    // A product with zero keeps the sign, as a mask does.
    HostTensor& x = inputs.at("x");
    x.generate([&, indexing = ConvIndexing::of_x(shape)](Index index) {
        const Index part = (indexing.place(index).channel + turn) % 7;
        const bool is_zero = (part == 0 && shape.c > 1) || (part % 2 == 1 && x[index] < 0);
        return (is_zero ? 0 : large) * x[index];
    });
    HostTensor& dy = inputs.at("dy");
    dy.generate([&, indexing = ConvIndexing::of_y(shape)](Index index) {
        const auto [sample, filter, position] = indexing.place(index);
        const bool is_zero = ((filter + turn) % 7 == 3 && shape.k > 1) || sample % 3 == 1 ||
                             (sample % 3 == 0 && position < indexing.positions / 4);
        return (is_zero ? 0 : 1 / large) * dy[index];
    });
}

/// Nothing cancels, so rounding errors pile up. Where the range allows, x and dw are above that of f16, and
/// dy is below it.
Tensors positive_pixels(const Case& problem, const Capacity& capacity, Noise noise) {
    const auto pixels = static_cast<double>(pixels_of(ConvShape::of(problem)));
    const double spread = has_wide_range(capacity.throughout()) ? 0x1p20 : 1;
    const double x_scale = spread * spread;
    // At most 2^22 pixels leave dy among the normal numbers of f16.
    const double dy_scale = std::min(1.0, 1024 / pixels) / spread;
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) {
        tensor.generate([scale = name == "x" ? x_scale : dy_scale, stream = noise.stream(name)](Index index) {
            return scale * stream.uniform(index, 0.5, 1.5);
        });
    }
    return inputs;
}

/// In a short sum the mean of dw stays near its deviation. In a long one the bound would swallow that, so dy
/// keeps its mean, and shrinks instead until dbias is within the range of f16.
Tensors real_pixels(const Case& problem, Noise noise) {
    const auto pixels = static_cast<double>(pixels_of(ConvShape::of(problem)));
    const bool is_long = pixels > 0x1p16;
    const double lean = is_long ? 0.2 * std::min(1.0, 0x1p27 / pixels) : std::min(0.2, 1 / std::sqrt(pixels));
    const double dy_scale = is_long ? 0x1p-10 : 1;
    Tensors inputs = allocate_inputs(problem);
    inputs.at("x").generate(
        [stream = noise.stream("x")](Index index) { return signed_value(stream, index, 0.7); });
    inputs.at("dy").generate([&, stream = noise.stream("dy")](Index index) {
        return dy_scale * signed_value(stream, index, 0.5 + lean);
    });
    return inputs;
}

}  // namespace

std::vector<Trial> WeightGradient::trials(const Case& problem, const Promise& promise) const {
    using enum Trial::Kind;
    const ConvShape shape = ConvShape::of(problem);
    const Capacity capacity = Capacity::of(problem, promise);
    const bool is_small = is_small_product(problem);
    const bool is_wide = capacity.throughout().holds(format_of(DType::f32));
    const PixelIntegers sizes =
        is_wide ? PixelIntegers::wide(shape, capacity) : PixelIntegers::ordinary(shape, capacity);

    std::vector<Trial> chosen;
    const auto add = [&](const char* name, Trial::Kind kind, Index count = 1) {
        add_series(chosen, trial_for(problem, capacity, {name, kind}), count);
    };
    add(is_wide ? wgrad_trial::wide_x : wgrad_trial::integers, exact, pixel_series_length(problem, capacity));
    if (is_wide && is_small) add(wgrad_trial::wide_dy, exact);
    if (has_f32_sums(capacity) && (is_small || sizes.pixels < pixels_of(shape)))
        add(wgrad_trial::mirrored, exact);
    if (is_small) add(wgrad_trial::trained, exact);
    if (is_small && has_f32_sums(capacity)) add(wgrad_trial::positive, hard);
    chosen.push_back({wgrad_trial::real, real});
    return chosen;
}

Tensors WeightGradient::make_inputs(const Case& problem, const Trial& trial, Noise noise) const {
    const ConvShape shape = ConvShape::of(problem);
    const Capacity capacity = Capacity::of(problem, trial);
    const auto [series, number] = place_in_series(trial);
    const std::string_view name = plain_name(series);
    if (name == wgrad_trial::real) return real_pixels(problem, noise);
    if (name == wgrad_trial::positive) return positive_pixels(problem, capacity, noise);
    if (name == wgrad_trial::mirrored) return mirrored_wgrad_inputs(problem, capacity, noise);
    if (name == wgrad_trial::wide_x || name == wgrad_trial::wide_dy) {
        PixelIntegers sizes = PixelIntegers::wide(shape, capacity);
        if (name == wgrad_trial::wide_dy) std::swap(sizes.x, sizes.dy);
        return pixel_integer_inputs(problem, sizes, noise);
    }
    Tensors inputs = pixel_integer_inputs(problem, PixelIntegers::ordinary(shape, capacity), noise,
                                          pixel_series_length(problem, capacity), number);
    if (name == wgrad_trial::trained) give_trained_values(shape, capacity.throughout(), inputs, noise);
    return inputs;
}

Reference WeightGradient::reference(const Case& problem, const Tensors& inputs, Noise noise) const {
    return wgrad_reference(problem, inputs, noise);
}

std::optional<std::string> WeightGradient::why_uncheckable(const Case& /*problem*/,
                                                           const Promise& promise) const {
    if (promise.algorithm.is_direct()) return std::nullopt;
    return fmt::format("{} has no error bound for the algorithm {}", name(), promise.algorithm.name);
}

}  // namespace nnbench
