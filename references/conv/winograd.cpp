#include "references/conv/winograd.hpp"

#include <stdexcept>

#include "references/conv/indexing.hpp"

namespace nnbench {
namespace {

using Line = std::array<double, 4>;
using Tile = std::array<Line, 4>;

Line transform_input(const Line& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

Line transform_filter(const Line& g) {
    return {g[0], (g[0] + g[1] + g[2]) / 2, (g[0] - g[1] + g[2]) / 2, g[2]};
}

Line transform_output(const Line& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3], 0, 0};
}

/// Applies a transform to the rows, and then to the columns.
Tile on_both_axes(Line (*transform)(const Line&), Tile tile) {
    for (int pass = 0; pass < 2; ++pass) {
        Tile transposed{};
        for (int row = 0; row < 4; ++row) {
            const Line line = transform(tile[row]);
            for (int column = 0; column < 4; ++column) transposed[column][row] = line[column];
        }
        tile = transposed;
    }
    return tile;
}

/// The 4x4 values from `corner` on in one channel of x or w, with zeros outside the tensor.
Tile load_tile(const ConvShape& shape, const HostTensor& tensor, Index ConvAxis::* extent, Index item,
               Index channel, const ConvPoint& corner) {
    const auto indexing = extent == &ConvAxis::in ? ConvIndexing::of_x(shape) : ConvIndexing::of_w(shape);
    Tile tile{};
    for (int cell = 0; cell < 16; ++cell) {
        const ConvPoint point{corner[0], corner[1] + cell / 4, corner[2] + cell % 4};
        const auto is_inside = [&](int axis) {
            return point[axis] >= 0 && point[axis] < shape.axes[axis].*extent;
        };
        if (is_inside(0) && is_inside(1) && is_inside(2))
            tile[cell / 4][cell % 4] =
                tensor[indexing.index(item, channel, position_of(shape, extent, point))];
    }
    return tile;
}

/// The 2x2 outputs from `corner` on, for every filter. `filters` has a tile for each plane of w.
void compute_tile(const ConvShape& shape, const Tensors& inputs, const std::vector<Tile>& filters,
                  Index sample, const ConvPoint& corner, std::vector<double>& y) {
    const auto& [depth, height, width] = shape.axes;
    std::vector<Tile> data;
    for (Index plane = 0; plane < shape.c * depth.filter; ++plane) {
        const ConvPoint origin{corner[0] * depth.stride - depth.pad + plane % depth.filter * depth.dilation,
                               corner[1] - height.pad, corner[2] - width.pad};
        data.push_back(on_both_axes(transform_input, load_tile(shape, inputs.at("x"), &ConvAxis::in, sample,
                                                               plane / depth.filter, origin)));
    }
    const Index planes = shape.channels_per_group() * depth.filter;
    for (Index filter = 0; filter < shape.k; ++filter) {
        Tile sums{};
        for (Index plane = 0; plane < planes; ++plane) {
            const Tile& left = filters[filter * planes + plane];
            const Tile& right = data[filter / shape.filters_per_group() * planes + plane];
            for (int row = 0; row < 4; ++row) {
                for (int column = 0; column < 4; ++column)
                    sums[row][column] += left[row][column] * right[row][column];
            }
        }
        const Tile outputs = on_both_axes(transform_output, sums);
        for (int cell = 0; cell < 4; ++cell) {
            const ConvPoint point{corner[0], corner[1] + cell / 2, corner[2] + cell % 2};
            if (point[1] >= height.out || point[2] >= width.out) continue;
            y[ConvIndexing::of_y(shape).index(sample, filter, position_of(shape, &ConvAxis::out, point))] =
                outputs[cell / 2][cell % 2] + (shape.bias ? inputs.at("bias")[filter] : 0);
        }
    }
}

}  // namespace

std::vector<double> winograd_convolution(const ConvShape& shape, const Tensors& inputs) {
    if (!shape.suits_winograd())
        throw std::invalid_argument("Winograd needs a dense 3x3 filter with stride 1");
    const auto& [depth, height, width] = shape.axes;
    std::vector<Tile> filters;
    for (Index filter = 0; filter < shape.k; ++filter) {
        for (Index plane = 0; plane < shape.channels_per_group() * depth.filter; ++plane) {
            filters.push_back(on_both_axes(transform_filter,
                                           load_tile(shape, inputs.at("w"), &ConvAxis::filter, filter,
                                                     plane / depth.filter, {plane % depth.filter, 0, 0})));
        }
    }
    std::vector<double> y(shape.n * shape.k * shape.out_positions());
    parallel_for(shape.n * depth.out, 1, [&](Index slice, Index /*end*/) {
        for (Index row = 0; row < height.out; row += 2) {
            for (Index column = 0; column < width.out; column += 2)
                compute_tile(shape, inputs, filters, slice / depth.out, {slice % depth.out, row, column}, y);
        }
    });
    return y;
}

}  // namespace nnbench
