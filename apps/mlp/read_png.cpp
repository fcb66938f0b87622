// libpng's simplified interface displaces the rows of an interlaced 16-bit file, so this uses the full one.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <png.h>

#include "apps/mlp/image.hpp"
#include "harness/core/error.hpp"

namespace nnbench::mlp {
namespace {

class PngReader {
public:
    explicit PngReader(const std::filesystem::path& path)
        : path_(path), file_(std::fopen(path.c_str(), "rb")) {
        if (!file_)
            throw RequestError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
        png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &cause_, keep_error,
                                      [](png_structp, png_const_charp) {});
        info_ = png_create_info_struct(png_);
    }
    ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;

    /// An image with no pixels yet.
    Image read_header() {
        guarded([&] {
            png_init_io(png_, file_.get());
            // Text and colour profiles can unpack to any size. Of the optional chunks only these change a
            // pixel.
            constexpr std::array<png_byte, 10> gamma_chunks{"gAMA\0sRGB"};
            png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
            png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, gamma_chunks.data(), 2);
            png_read_info(png_, info_);
        });
        return {png_get_image_width(png_, info_), png_get_image_height(png_, info_)};
    }

    /// As 8-bit sRGB with alpha, which a file that states no gamma is taken to be.
    void read_pixels(Image& image) {
        image.pixels.resize(image.width * image.height);
        std::vector<png_bytep> rows(image.height);
        for (Index row = 0; row < image.height; ++row) rows[row] = image.pixels[row * image.width].data();
        guarded([&] {
            png_set_expand(png_);
            png_set_scale_16(png_);
            png_set_gray_to_rgb(png_);
            png_set_add_alpha(png_, 255, PNG_FILLER_AFTER);
            png_set_alpha_mode_fixed(png_, PNG_ALPHA_PNG, PNG_DEFAULT_sRGB);
            png_set_interlace_handling(png_);
            png_read_update_info(png_, info_);
            png_read_image(png_, rows.data());
        });
    }

private:
    static void keep_error(png_structp png, png_const_charp message) {
        *static_cast<std::string*>(png_get_error_ptr(png)) = message;
        png_longjmp(png, 1);
    }

    /// libpng reports an error by a jump, so `calls` must own nothing.
    void guarded(const auto& calls) {
        if (setjmp(png_jmpbuf(png_)) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
            throw RequestError(fmt::format("cannot read {} as a PNG: {}", path_.string(),
                                           std::feof(file_.get()) != 0 ? "the file ends too soon" : cause_));
        }
        calls();
    }

    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    std::filesystem::path path_;
    std::unique_ptr<std::FILE, Closer> file_;
    std::string cause_;
    png_structp png_ = nullptr;
    png_infop info_ = nullptr;
};

}  // namespace

Image read_png(const std::filesystem::path& path) {
    PngReader reader(path);
    Image image = reader.read_header();
    if (std::max(image.width, image.height) > Image::max_side) {
        throw RequestError(fmt::format("{} is {} x {} pixels, and a side may have {} at most", path.string(),
                                       image.width, image.height, Image::max_side));
    }
    reader.read_pixels(image);
    return image;
}

}  // namespace nnbench::mlp
