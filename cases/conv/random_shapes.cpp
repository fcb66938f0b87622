#include <algorithm>

#include "cases/conv/operation.hpp"
#include "cases/conv/parameters.hpp"

namespace nnbench {
namespace {

/// Tuned kernels take only some classes of shape, which unconstrained draws would seldom hit.
enum class Family { any, three_by_three, pointwise, patch, depthwise, stem };

ConvAxis random_axis(Random& random, Family family, Index max_size) {
    ConvAxis axis{.in = random.edgy_size(max_size)};
    if (family == Family::pointwise) {
        axis.stride = random.pick<Index>({1, 1, 1, 2});
    } else if (family == Family::patch) {
        axis.filter = axis.stride = random.pick<Index>({2, 4, 7});
    } else {
        axis.filter = family == Family::three_by_three ? 3 : random.pick<Index>({1, 2, 3, 3, 3, 4, 5, 7});
        if (family != Family::three_by_three) axis.stride = random.pick<Index>({1, 1, 2, 2, 3});
        if (family == Family::any) axis.dilation = random.pick<Index>({1, 1, 2, 3});
        axis.pad = axis.pad_end = axis.filter / 2;
        if (random.chance(0.5)) axis.pad = axis.pad_end = random.integer(0, 3);
        if (random.chance(0.25)) axis.pad_end = random.integer(0, 3);
    }
    const Index span = axis.dilation * (axis.filter - 1) + 1;
    axis.in = std::max(axis.in, span - axis.pad - axis.pad_end);
    axis.out = (axis.in + axis.pad + axis.pad_end - span) / axis.stride + 1;
    return axis;
}

ConvShape random_shape(Random& random, Family family, bool is_aligned, int rank) {
    const auto channels = [&] {
        return is_aligned ? random.pick<Index>({8, 16, 24, 32, 64, 96, 128}) : random.edgy_size(70);
    };
    ConvShape shape{.n = random.edgy_size(5), .bias = random.chance(0.4)};
    if (family == Family::depthwise) {
        shape.c = shape.groups = channels();
        shape.k = shape.c * random.pick<Index>({1, 1, 1, 2, 3});
    } else {
        shape.groups = family == Family::stem ? 1 : random.pick<Index>({1, 1, 1, 1, 2, 3, 4});
        shape.c = shape.groups * (family == Family::stem ? random.integer(1, 4) : channels());
        shape.k = shape.groups * channels();
    }
    for (int number = 3 - rank; number < 3; ++number)
        shape.axes[number] = random_axis(random, family, number == 0 ? 6 : 36);
    return shape;
}

}  // namespace

Parameters Convolution::random_parameters(Random& random) const {
    constexpr Index max_products = Index{1} << 23;
    const Family family = random.pick({Family::any, Family::any, Family::any, Family::three_by_three,
                                       Family::three_by_three, Family::three_by_three, Family::pointwise,
                                       Family::patch, Family::depthwise, Family::stem});
    const bool is_aligned = random.chance(0.5);
    while (true) {
        const ConvShape shape = random_shape(random, family, is_aligned, rank_);
        if (shape.n * shape.out_positions() * shape.k * shape.reduction() <= max_products)
            return conv_parameters(shape, rank_);
    }
}

}  // namespace nnbench
