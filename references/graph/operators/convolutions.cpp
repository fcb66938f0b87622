#include <algorithm>
#include <numeric>

#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/contraction.hpp"
#include "references/graph/operators/windows.hpp"
#include "references/matrix_product.hpp"

namespace nnbench::graph {
namespace {

/// Output pixels that all use the same taps. A convolution has one phase, and a transposed one has one for
/// each remainder of its strides.
struct Phase {
    /// The pixel j of an axis reads the places j·stride + offset, for the offset of each tap.
    struct Line {
        Index size;
        Index stride;
        Shape offsets;
    };

    Strided pixels;  ///< In a channel of the output.
    Strided taps;    ///< In a channel of the filter.
    std::vector<Line> lines;

    /// For each tap, the input pixel that each of `count` pixels from `first` reads, or −1.
    [[nodiscard]] Positions sources(Index first, Index count) const {
        Positions found(count, 0);
        Index pixels_after = element_count(pixels.shape);
        for (std::size_t axis = 0; axis < lines.size(); ++axis) {
            const Line& line = lines[axis];
            pixels_after /= pixels.shape[axis];
            Positions starts(count);
            for (Index pixel = 0; pixel < count; ++pixel)
                starts[pixel] = (first + pixel) / pixels_after % pixels.shape[axis] * line.stride;
            Positions longer(found.size() * line.offsets.size());
            Index* next = longer.data();
            for (std::size_t earlier = 0; earlier < found.size(); earlier += count) {
                for (const Index offset : line.offsets) {
                    for (Index pixel = 0; pixel < count; ++pixel) {
                        const Index outer = found[earlier + pixel];
                        const Index place = starts[pixel] + offset;
                        *next++ =
                            outer < 0 || place < 0 || place >= line.size ? -1 : outer * line.size + place;
                    }
                }
            }
            found = std::move(longer);
        }
        return found;
    }
};

struct Convolution {
    bool is_transposed;
    Shape input;
    Shape output;
    Shape kernel;
    Index groups;
    std::vector<Window> windows;

    [[nodiscard]] Index channels() const { return input[1] / groups; }
    [[nodiscard]] Index filters() const { return output[1] / groups; }

    Array operator()(Numbers x, Numbers w) const {
        Array y(element_count(output), 0.0);
        Shape counts;
        for (const Window& window : windows)
            counts.push_back(is_transposed ? std::min(window.stride, window.size) : 1);
        for (Index number = 0; number < element_count(counts); ++number) {
            const Phase phase = phase_at(number, counts);
            if (element_count(phase.taps.shape) > 0) compute(phase, x, filter_matrix(phase, w), y);
        }
        return y;
    }

    [[nodiscard]] Phase phase_at(Index number, const Shape& counts) const {
        const Shape pixel_strides = dense_strides(output);
        const Shape tap_strides = dense_strides(kernel);
        Phase phase;
        for (std::size_t each = 0; each < windows.size(); number /= counts[each++]) {
            const Window& window = windows[each];
            const Index remainder = number % counts[each];
            const Index step = is_transposed ? window.stride : 1;
            Phase::Line line{input[window.axis], is_transposed ? 1 : window.stride};
            // The taps that reach a phase are evenly spaced.
            Shape taps;
            for (Index tap = 0; tap < window.taps; ++tap) {
                const Index offset = is_transposed ? remainder - window.place(0, tap) : window.place(0, tap);
                if (offset % step != 0) continue;
                taps.push_back(tap);
                line.offsets.push_back(offset / step);
            }
            phase.pixels.shape.push_back(ceil_div(output[window.axis] - remainder, step));
            phase.pixels.strides.push_back(step * pixel_strides[window.axis]);
            phase.pixels.start += remainder * pixel_strides[window.axis];
            phase.taps.shape.push_back(std::ssize(taps));
            phase.taps.strides.push_back(taps.size() > 1 ? (taps[1] - taps[0]) * tap_strides[each] : 0);
            phase.taps.start += taps.empty() ? 0 : taps[0] * tap_strides[each];
            phase.lines.push_back(std::move(line));
        }
        return phase;
    }

    /// [group, filter, channel, tap]
    [[nodiscard]] Array filter_matrix(const Phase& phase, Numbers w) const {
        const Index taps = element_count(kernel);
        Strided view = phase.taps;
        view.shape.insert(view.shape.begin(), {groups, filters(), channels()});
        view.strides.insert(view.strides.begin(),
                            {filters() * channels() * taps, is_transposed ? taps : channels() * taps,
                             is_transposed ? filters() * taps : taps});
        const Positions positions = view.positions();
        return generate(std::ssize(positions), [&](Index at) { return w[positions[at]]; });
    }

    void compute(const Phase& phase, Numbers x, const Array& matrix, Array& y) const {
        constexpr Index block = 96;
        const Index pixels = element_count(phase.pixels.shape);
        const Index taps = element_count(phase.taps.shape);
        const Index terms = channels() * taps;
        const Index input_pixels = element_count(input, 2, std::ssize(input));
        const Index output_pixels = element_count(output, 2, std::ssize(output));
        // The images of one block of pixels share its table of sources.
        const Index images = input[0] * groups;
        const Index grain = ceil_div(8 * element_grain, block * terms * filters());
        parallel_for(ceil_div(pixels, block) * images, grain, [&](Index begin, Index end) {
            Array patches(block * terms);
            Array sums(block * filters());
            Positions sources;
            Positions targets;
            for (Index item = begin; item < end; ++item) {
                const Index image = item % images;
                const Index first = item / images * block;
                const Index count = std::min(block, pixels - first);
                if (item == begin || image == 0) {
                    sources = phase.sources(first, count);
                    targets.resize(count);
                    phase.pixels.find(first, targets);
                }
                for (Index channel = 0; channel < channels(); ++channel) {
                    const double* plane = &x[(image * channels() + channel) * input_pixels];
                    std::ranges::transform(sources, &patches[channel * taps * count],
                                           [&](Index source) { return source < 0 ? 0 : plane[source]; });
                }
                multiply_matrices({patches.data(), count, terms, 1, count},
                                  {&matrix[image % groups * filters() * terms], terms, filters(), 1, terms},
                                  sums.data(), OldSums::replaced);
                for (Index filter = 0; filter < filters(); ++filter) {
                    double* plane = &y[(image * filters() + filter) * output_pixels];
                    for (Index pixel = 0; pixel < count; ++pixel)
                        plane[targets[pixel]] = sums[filter * count + pixel];
                }
            }
        });
    }
};

Operands lower_convolution(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const Operand& w = lowering.input(1);
    const Shape& shape = lowering.output().shape;
    const bool is_transposed = lowering.node().type == "ConvTranspose";
    const Index groups = lowering.integer("group");
    require(x.rank() > 2 && w.rank() == x.rank() && w.shape[0] % groups == 0 &&
                x.shape[1] == (is_transposed ? w.shape[0] : w.shape[1] * groups),
            "its filter does not fit the channels of its input");
    const Shape kernel(w.shape.begin() + 2, w.shape.end());
    require(!lowering.has("kernel_shape") || lowering.integers("kernel_shape") == kernel,
            "its kernel_shape is not that of its filter");
    const Convolution convolution{is_transposed,
                                  x.shape,
                                  shape,
                                  kernel,
                                  groups,
                                  is_transposed ? windows_of(lowering, shape, x.shape, kernel)
                                                : windows_of(lowering, x.shape, shape, kernel)};

    Index terms = convolution.channels();
    for (const Window& window : convolution.windows) {
        const Index spacing = is_transposed ? window.stride / std::gcd(window.stride, window.dilation) : 1;
        terms *= ceil_div(window.taps, spacing);
    }
    lowering.note(w, {.role = InputUse::Role::weight, .fan_in = terms});
    const double flops = 2 * static_cast<double>(element_count(is_transposed ? x.shape : shape)) *
                         static_cast<double>(element_count(w.shape, 1, w.rank()));
    const Operand sums = contract(lowering, x, w, {shape, terms, flops}, convolution);
    if (!lowering.has_input(2)) return {sums};
    Shape per_channel(x.rank() - 1, 1);
    per_channel.front() = shape[1];
    return {add_bias(lowering, sums, reshape(lowering.input(2), per_channel), terms)};
}

}  // namespace

void add_convolutions(LoweringTable& table) {
    table["Conv"] = lower_convolution;
    table["ConvTranspose"] = lower_convolution;
}

}  // namespace nnbench::graph
