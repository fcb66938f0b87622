#pragma once

#include <array>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "harness/core/case.hpp"

namespace nnbench {

/// Which of a convolution's three tensors is computed from the other two. They share one ConvShape.
enum class ConvDirection { forward, dgrad, wgrad };

inline constexpr std::array all_conv_directions{ConvDirection::forward, ConvDirection::dgrad,
                                                ConvDirection::wgrad};

/// The names of the tensors that have the shapes of x, w and y.
struct ConvTensorNames {
    const char* x;
    const char* w;
    const char* y;
};

constexpr ConvTensorNames tensor_names(ConvDirection direction) {
    switch (direction) {
        case ConvDirection::forward:
            return {"x", "w", "y"};
        case ConvDirection::dgrad:
            return {"dx", "w", "dy"};
        case ConvDirection::wgrad:
            return {"x", "dw", "dy"};
    }
    std::unreachable();
}

inline ConvDirection conv_direction(const Case& problem) {
    if (problem.has_tensor("dx")) return ConvDirection::dgrad;
    return problem.has_tensor("dw") ? ConvDirection::wgrad : ConvDirection::forward;
}

inline std::string conv_operation_name(int rank, ConvDirection direction) {
    constexpr std::array suffixes{"", "-dgrad", "-wgrad"};
    return fmt::format("conv{}d{}", rank, suffixes.at(std::to_underlying(direction)));
}

/// In two dimensions and in three.
inline std::vector<std::string> conv_operation_names(ConvDirection direction) {
    return {conv_operation_name(2, direction), conv_operation_name(3, direction)};
}

}  // namespace nnbench
