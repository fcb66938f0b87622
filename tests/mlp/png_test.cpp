#include <cstdio>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <png.h>

#include "apps/mlp/image.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

constexpr int png_width = 13;
constexpr int png_height = 11;

png_byte sample_at(int pixel, int channel) {
    return static_cast<png_byte>(pixel * 7 + channel * 50);
}

void write_samples(const std::filesystem::path& path, int colour, int bits, int interlace) {
    std::FILE* file = std::fopen(path.c_str(), "wb");
    REQUIRE(file != nullptr);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, png_width, png_height, bits, colour, interlace, 0, 0);
    std::vector<png_color> palette;
    palette.reserve(256);
    for (int pixel = 0; pixel < 256; ++pixel)
        palette.push_back({sample_at(pixel, 0), sample_at(pixel, 1), sample_at(pixel, 2)});
    if (colour == PNG_COLOR_TYPE_PALETTE) png_set_PLTE(png, info, palette.data(), 256);
    png_write_info(png, info);

    std::vector<png_byte> bytes;
    for (int pixel = 0; pixel < png_width * png_height; ++pixel) {
        for (int channel = 0; channel < png_get_channels(png, info); ++channel)
            bytes.insert(bytes.end(), bits / 8,
                         colour == PNG_COLOR_TYPE_PALETTE ? pixel : sample_at(pixel, channel));
    }
    std::vector<png_bytep> rows(png_height);
    for (int row = 0; row < png_height; ++row) rows[row] = &bytes[row * bytes.size() / png_height];
    png_write_image(png, rows.data());
    png_write_end(png, info);
    png_destroy_write_struct(&png, &info);
    std::fclose(file);
}

TEST_CASE("a PNG gives the same pixels in every colour type, depth and row order") {
    const int colour = GENERATE(PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA, PNG_COLOR_TYPE_GRAY,
                                PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_PALETTE);
    const int bits = colour == PNG_COLOR_TYPE_PALETTE ? 8 : GENERATE(8, 16);
    const int interlace = GENERATE(PNG_INTERLACE_NONE, PNG_INTERLACE_ADAM7);
    CAPTURE(colour, bits, interlace);
    const Scratch folder;
    write_samples(folder.path() / "a.png", colour, bits, interlace);

    const mlp::Image image = mlp::read_png(folder.path() / "a.png");
    REQUIRE(image.width == png_width);
    REQUIRE(image.height == png_height);
    int wrong = 0;
    for (int pixel = 0; pixel < png_width * png_height; ++pixel) {
        for (int channel = 0; channel < 3; ++channel)
            wrong += image.pixels[pixel][channel] !=
                             sample_at(pixel, (colour & PNG_COLOR_MASK_COLOR) != 0 ? channel : 0)
                         ? 1
                         : 0;
    }
    CHECK(wrong == 0);
}

}  // namespace
}  // namespace nnbench::test
