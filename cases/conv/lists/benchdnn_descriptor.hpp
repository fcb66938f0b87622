#pragma once

#include <string>
#include <string_view>

#include "references/conv/shape.hpp"

namespace nnbench {

/// A problem such as mb50ic64ih56oc64oh56kh3ph1n"res2a*3". One in 1D becomes 2D, with a height of 1.
struct BenchdnnDescriptor {
    ConvShape shape;
    int rank = 2;
    std::string name;
    bool is_cropped = false;  ///< It needs a negative padding, which `shape` cannot express.
};

/// Whether the word starts as a descriptor does: with a key and a digit.
bool looks_like_descriptor(std::string_view word);

/// Throws RequestError with the cause.
BenchdnnDescriptor parse_descriptor(std::string_view word);

}  // namespace nnbench
