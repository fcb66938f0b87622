#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "references/conv/shape.hpp"

// The parsers throw RequestError with the cause.
namespace nnbench {

/// Such as mb50ic64ih56oc64oh56kh3ph1n"res2a*3". One in 1D becomes 2D, with a height of 1.
struct ConvDescriptor {
    ConvShape shape;
    int rank = 2;
    std::string name;
    bool is_cropped = false;  ///< It needs a negative padding, which `shape` cannot express.
};

/// benchdnn's own, where a descriptor gives none.
inline constexpr const char* benchdnn_eps = "0.0625";

/// Such as g2mb2ic8ih3iw4_eps0.001.
struct GroupNormDescriptor {
    std::vector<Index> sizes;  ///< The samples, the channels and the spatial axes.
    Index groups = 1;
    std::string eps = benchdnn_eps;
    std::string name;
};

/// Such as 12x128x64:12x64x128_n"scores". A size may be 0.
struct DimsDescriptor {
    std::vector<std::vector<Index>> tensors;
    std::string name;
};

/// Whether the word starts as a descriptor does: with a key and a digit, or with two sizes.
bool starts_with_key(std::string_view word);
bool starts_with_dims(std::string_view word);

/// A transposed one gets the shape of the convolution from its output to its input.
ConvDescriptor parse_conv_descriptor(std::string_view word, bool is_transposed);
GroupNormDescriptor parse_group_norm_descriptor(std::string_view word);
DimsDescriptor parse_dims_descriptor(std::string_view word);

}  // namespace nnbench
