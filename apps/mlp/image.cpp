#include "apps/mlp/image.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <png.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"

namespace nnbench::mlp {
namespace {

constexpr Index cells = 8;

/// Random values on a lattice of `side` cells, blended smoothly.
double value_noise(Noise noise, Index side, double u, double v) {
    const auto split = [&](double position) {
        double cell = 0;
        const double part = std::modf(position * static_cast<double>(side), &cell);
        return std::pair{static_cast<Index>(cell), part * part * (3 - 2 * part)};
    };
    const auto [column, across] = split(u);
    const auto [row, down] = split(v);
    const auto along = [&](Index line) {
        const Index at = line * (side + 1) + column;
        return std::lerp(noise.uniform(at, 0, 1), noise.uniform(at + 1, 0, 1), across);
    };
    return std::lerp(along(row), along(row + 1), down);
}

Image::Pixel pattern_at(std::string_view name, double u, double v, Noise noise) {
    const auto two_tone = [](bool is_light) {
        return is_light ? to_pixel(0.9, 0.9, 0.8) : to_pixel(0.1, 0.15, 0.3);
    };
    const auto cell = [](double position) { return static_cast<Index>(position * cells); };
    if (name == "checkerboard") return two_tone((cell(u) + cell(v)) % 2 == 0);
    if (name == "gradient") return to_pixel(u, v, 1 - (u + v) / 2);
    if (name == "stripes") return two_tone(cell(u + v / 2) % 2 == 0);
    if (name == "circle") return two_tone(std::hypot(u - 0.5, v - 0.5) < 0.35);
    const auto channel = [&](std::string_view colour) {
        const Noise coarse = noise.stream(colour);
        return 0.7 * value_noise(coarse, cells / 2, u, v) +
               0.3 * value_noise(coarse.stream("fine"), 2 * cells, u, v);
    };
    return to_pixel(channel("red"), channel("green"), channel("blue"));
}

}  // namespace

Image::Pixel to_pixel(double red, double green, double blue) {
    const auto byte = [](double value) {
        return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0, 1.0)));
    };
    return {byte(red), byte(green), byte(blue), 255};
}

Image make_pattern(std::string_view name, Index side, Noise noise) {
    const auto centre = [&](Index at) { return (static_cast<double>(at) + 0.5) / static_cast<double>(side); };
    Image image{side, side};
    for (Index at = 0; at < side * side; ++at)
        image.pixels.push_back(pattern_at(name, centre(at % side), centre(at / side), noise));
    return image;
}

void write_png(const std::filesystem::path& path, const Image& image) {
    png_image png{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(image.width),
                  .height = static_cast<png_uint_32>(image.height),
                  .format = PNG_FORMAT_RGBA};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0)
        throw RequestError(fmt::format("cannot write {}: {}", path.string(), png.message));
    bytes.resize(size);
    write_file(path, bytes);
}

double psnr(const Image& original, const Image& copy) {
    double squares = 0;
    for (std::size_t at = 0; at < original.pixels.size(); ++at) {
        for (Index channel = 0; channel < Image::channels; ++channel)
            squares += std::pow(original.pixels[at][channel] - copy.pixels[at][channel], 2);
    }
    return 10 * std::log10(255.0 * 255 *
                           static_cast<double>(original.width * original.height * Image::channels) / squares);
}

}  // namespace nnbench::mlp
