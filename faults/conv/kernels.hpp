#pragma once

#include <string>

#include "harness/core/kernel.hpp"

namespace nnbench {

enum class ConvShader { direct, cooperative, winograd, dgrad, wgrad };

enum class ConvFlaw {
#include "faults/conv/flaws.inc"
    // The launch plants these.
    no_barrier,
    centred_pad,
    depth_pad_after,
};

/// One of the shaders in this folder with one flaw. With none, it is a right kernel.
Kernel flawed_conv_kernel(std::string name, ConvShader shader, ConvFlaw flaw);

}  // namespace nnbench
