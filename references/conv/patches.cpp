#include "references/conv/patches.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace nnbench {
namespace {

constexpr Index max_cached_taps = 512;

}  // namespace

Patches::Patches(const ConvShape& shape, std::span<const ConvCoverage::Pixel> pixels, const HostTensor& x)
    : shape_(shape),
      indexing_(ConvIndexing::of_x(shape)),
      x_(x),
      step_(indexing_.index(0, 0, std::min(shape.axes[2].stride, shape.axes[2].in))),
      cache_(std::min(shape.taps(), max_cached_taps)),
      column_({.dtype = x.spec().dtype, .shape = {std::ssize(pixels)}}) {
    for (Index first = 0, end = 0; first < std::ssize(pixels); first = end) {
        const ConvCoverage::Pixel& pixel = pixels[first];
        ConvPoint corner = point_at(shape, &ConvAxis::out, pixel.position);
        const Index furthest = std::min(std::ssize(pixels), first + shape.axes[2].out - corner[2]);
        while (end < furthest && pixels[end].sample == pixel.sample &&
               pixels[end].position == pixel.position + end - first)
            ++end;
        for (int number = 0; number < 3; ++number)
            corner[number] = corner[number] * shape.axes[number].stride - shape.axes[number].pad;
        lines_.push_back({pixel.sample, corner, {first, end}});
    }
}

std::span<const Patches::Run> Patches::runs(Index tap) {
    auto& [cached_tap, found] = cache_[tap % std::ssize(cache_)];
    if (std::exchange(cached_tap, tap) == tap) return found;
    found.clear();
    const auto& [depth, height, width] = shape_.axes;
    const ConvPoint reach = point_at(shape_, &ConvAxis::filter, tap);
    for (const auto& [sample, corner, pixels] : lines_) {
        const Index d = corner[0] + reach[0] * depth.dilation;
        const Index h = corner[1] + reach[1] * height.dilation;
        const Index w = corner[2] + reach[2] * width.dilation;
        if (d < 0 || d >= depth.in || h < 0 || h >= height.in) continue;
        const auto pixels_before = [&](Index input) {
            return std::min(ceil_div(std::max<Index>(input - w, 0), width.stride), pixels.size());
        };
        const IndexRange inside{pixels_before(0), pixels_before(width.in)};
        if (inside.size() == 0) continue;
        const Index position = position_of(shape_, &ConvAxis::in, {d, h, w + inside.begin * width.stride});
        found.push_back(
            {{pixels.begin + inside.begin, pixels.begin + inside.end}, indexing_.index(sample, 0, position)});
    }
    return found;
}

void Patches::gather(Index channel, Index tap, double* column) {
    // Elements are widened far sooner together than one at a time.
    std::ranges::fill(column_.bytes(), std::byte{0});
    with_element_type(x_.spec().dtype, [&]<typename Element> {
        constexpr Index size = sizeof(Element);
        const Index step = step_ * size;
        for (const auto [pixels, offset] : runs(tap)) {
            const std::byte* const from = &x_.bytes()[(offset + indexing_.index(0, channel, 0)) * size];
            std::byte* const to = &column_.bytes()[pixels.begin * size];
            if (step == size) {
                std::memcpy(to, from, pixels.size() * size);
                continue;
            }
            for (Index pixel = 0; pixel < pixels.size(); ++pixel)
                std::memcpy(to + pixel * size, from + pixel * step, size);
        }
    });
    column_.load(0, std::span(column, column_.elements()));
}

template <typename Element>
void Patches::gather_rows_by(const auto& load, IndexRange channels, Index tap, Element* rows, Index pitch) {
    Index next = 0;
    const auto pad_up_to = [&](Index end) {
        for (; next < end; ++next) std::fill_n(rows + next * pitch, channels.size(), 0);
    };
    for (auto [pixels, offset] : runs(tap)) {
        for (pad_up_to(pixels.begin); next < pixels.end; ++next, offset += step_)
            load(offset + channels.begin, std::span(rows + next * pitch, channels.size()));
    }
    pad_up_to(column_.elements());
}

void Patches::gather_rows(IndexRange channels, Index tap, double* rows, Index pitch) {
    gather_rows_by([&](Index first, std::span<double> row) { x_.load(first, row); }, channels, tap, rows,
                   pitch);
}

void Patches::gather_rows(std::span<const std::int16_t> x, IndexRange channels, Index tap, std::int16_t* rows,
                          Index pitch) {
    const auto load = [&](Index first, std::span<std::int16_t> row) {
        std::copy_n(&x[first], row.size(), row.data());
    };
    gather_rows_by(load, channels, tap, rows, pitch);
}

}  // namespace nnbench
