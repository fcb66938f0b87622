#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "references/algorithms.hpp"
#include "tests/conv/plain.hpp"

// Right and wrong kernels, with their roundings, on the host.
namespace nnbench::test {

/// One output, before it is rounded to its dtype.
using Simulated = std::function<double(const ConvShape&, const Tensors&, const Coordinates&)>;
using Rounding = std::function<double(double)>;

inline double to_f32(double value) {
    return round_to(DType::f32, value);
}

inline double to_f16(double value) {
    return round_to(DType::f16, value);
}

inline double to_bf16(double value) {
    return round_to(DType::bf16, value);
}

/// To `bits` significant bits of a number as large as `scale`, towards zero.
inline double truncated(double value, int bits, double scale) {
    if (scale == 0) return 0;
    const double unit = std::ldexp(1.0, std::ilogb(scale) + 1 - bits);
    return std::trunc(value / unit) * unit;
}

inline double to_tf32(double value) {
    return truncated(value, 11, value);
}

/// Adds the products in order, as `parts` interleaved sums that start from the bias.
inline Simulated serial(const Rounding& factor, const Rounding& sum, std::size_t parts = 1) {
    return [=](const ConvShape& shape, const Tensors& inputs, const Coordinates& output) {
        std::vector<double> sums(parts);
        sums[0] = bias_of(inputs, output);
        for (std::size_t part = 0; const auto [x, w] : factors_of(shape, inputs, output)) {
            sums[part] = sum(sums[part] + sum(factor(x) * factor(w)));
            part = (part + 1) % parts;
        }
        return std::ranges::fold_left(sums, 0.0,
                                      [&](double left, double right) { return sum(left + right); });
    };
}

/// Aligns each block of 8 exact products to its largest term, truncating every one, with one guard bit.
inline Simulated tensor_core(const Rounding& factor, const Rounding& accumulator) {
    return [=](const ConvShape& shape, const Tensors& inputs, const Coordinates& output) {
        const auto factors = factors_of(shape, inputs, output);
        double sum = 0;
        for (std::size_t first = 0; first < factors.size(); first += 8) {
            std::vector<double> terms{std::exchange(sum, 0)};
            for (std::size_t i = first; i < std::min(first + 8, factors.size()); ++i)
                terms.push_back(factor(factors[i].x) * factor(factors[i].w));
            const double largest = std::max(std::ranges::max(terms), -std::ranges::min(terms));
            for (const double term : terms) sum += truncated(term, 25, largest);
            sum = accumulator(truncated(sum, 24, sum));
        }
        return sum + bias_of(inputs, output);
    };
}

using Matrix = std::vector<std::vector<double>>;

struct WinogradMatrices {
    Matrix input;
    Matrix filter;
    Matrix output;
};

inline WinogradMatrices winograd_matrices(Algorithm algorithm) {
    if (algorithm == algorithms::winograd_f2) {
        return {{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}},
                {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
                {{1, 1, 1, 0}, {0, 1, -1, -1}}};
    }
    return {{{4, 0, -5, 0, 1, 0},
             {0, -4, -4, 1, 1, 0},
             {0, 4, -4, -1, 1, 0},
             {0, -2, -1, 2, 1, 0},
             {0, 2, -1, -2, 1, 0},
             {0, 4, 0, -5, 0, 1}},
            {{1 / 4.0, 0, 0},
             {-1 / 6.0, -1 / 6.0, -1 / 6.0},
             {-1 / 6.0, 1 / 6.0, -1 / 6.0},
             {1 / 24.0, 1 / 12.0, 1 / 6.0},
             {1 / 24.0, -1 / 12.0, 1 / 6.0},
             {0, 0, 1}},
            {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
}

/// A square tile of up to 6x6, row by row.
struct Tile {
    double at[6][6]{};
};

/// matrix · tile · matrixᵀ, with a rounding at each addition.
inline Tile transform(const Matrix& matrix, Tile tile, const Rounding& sum) {
    for (int pass = 0; pass < 2; ++pass) {
        Tile turned;
        for (std::size_t i = 0; const auto& line : matrix) {
            for (std::size_t k = 0; const double coefficient : line) {
                for (std::size_t j = 0; j < 6 && coefficient != 0; ++j)
                    turned.at[i][j] = sum(turned.at[i][j] + to_f32(coefficient) * tile.at[j][k]);
                ++k;
            }
            ++i;
        }
        tile = turned;
    }
    return tile;
}

/// `operand` rounds within and after the transforms of x and w, and `sum` all that follows.
inline Simulated winograd(Algorithm algorithm, const Rounding& operand, const Rounding& sum) {
    return [=, matrices = winograd_matrices(algorithm)](const ConvShape& shape, const Tensors& inputs,
                                                        const Coordinates& output) {
        const Padded x(inputs.at("x"));
        const Padded w(inputs.at("w"));
        const auto [sample, filter, slice, row, column] = output;
        const auto& [depth, height, width] = shape.axes;
        const Index size = std::ssize(matrices.output);
        Tile products;
        for (Index plane = 0; plane < shape.channels_per_group() * depth.filter; ++plane) {
            const Index channel = plane / depth.filter;
            Tile data;
            Tile taps;
            for (Index cell = 0; cell < 36; ++cell) {
                data.at[cell / 6][cell % 6] =
                    x(sample, filter / shape.filters_per_group() * shape.channels_per_group() + channel,
                      slice + plane % depth.filter - depth.pad, row - row % size + cell / 6 - height.pad,
                      column - column % size + cell % 6 - width.pad);
                taps.at[cell / 6][cell % 6] = w(filter, channel, plane % depth.filter, cell / 6, cell % 6);
            }
            data = transform(matrices.input, data, operand);
            taps = transform(matrices.filter, taps, operand);
            for (Index cell = 0; cell < 36; ++cell) {
                double& product = products.at[cell / 6][cell % 6];
                product = sum(product + data.at[cell / 6][cell % 6] * taps.at[cell / 6][cell % 6]);
            }
        }
        return transform(matrices.output, products, sum).at[row % size][column % size] +
               bias_of(inputs, output);
    };
}

}  // namespace nnbench::test
