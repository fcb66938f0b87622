#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "harness/core/random.hpp"

namespace nnbench::mlp {

struct Image {
    /// Red, green, blue, and an alpha that nothing reads.
    using Pixel = std::array<std::uint8_t, 4>;
    static constexpr Index channels = 3;
    static constexpr Index max_side = 8192;

    Index width = 0;
    Index height = 0;
    std::vector<Pixel> pixels;  ///< Row by row from the top.
};

/// From values that are clamped to [0, 1].
Image::Pixel to_pixel(double red, double green, double blue);

inline constexpr std::array<std::string_view, 5> pattern_names{"checkerboard", "gradient", "stripes",
                                                               "circle", "noise"};

Image make_pattern(std::string_view name, Index side, Noise noise);

/// These throw RequestError with the path and the cause.
Image read_png(const std::filesystem::path& path);
void write_png(const std::filesystem::path& path, const Image& image);

/// In dB, over the colour channels. Infinite if the images are the same.
double psnr(const Image& original, const Image& copy);

}  // namespace nnbench::mlp
