#pragma once

#include <vector>

#include "harness/core/operation.hpp"
#include "references/conv/shape.hpp"

// The definition of a convolution, one output at a time. It shares no indexing with the references.
namespace nnbench::test {

/// Item, channel, slice, row, column.
using Coordinates = std::array<Index, 5>;

/// Where each axis of a tensor belongs in Coordinates.
inline std::size_t coordinate_of(const std::string& axis) {
    return axis == "channel" ? 1 : axis == "slice" ? 2 : axis == "row" ? 3 : axis == "column" ? 4 : 0;
}

inline Coordinates coordinates_of(const TensorSpec& spec, Index index) {
    Coordinates at{};
    const auto position = spec.coordinates(index);
    for (std::size_t axis = 0; axis < position.size(); ++axis)
        at[coordinate_of(spec.axes[axis])] = position[axis];
    return at;
}

/// A tensor by coordinates, with zeros around it.
class Padded {
public:
    explicit Padded(const HostTensor& tensor) : tensor_(tensor) {
        Index stride = 1;
        for (auto axis = tensor.spec().shape.size(); axis-- > 0;) {
            sizes_[coordinate_of(tensor.spec().axes[axis])] = tensor.spec().shape[axis];
            strides_[coordinate_of(tensor.spec().axes[axis])] = stride;
            stride *= tensor.spec().shape[axis];
        }
    }

    double operator()(Index item, Index channel, Index slice, Index row, Index column) const {
        if (slice < 0 || slice >= sizes_[2] || row < 0 || row >= sizes_[3] || column < 0 ||
            column >= sizes_[4])
            return 0;
        return tensor_[item * strides_[0] + channel * strides_[1] + slice * strides_[2] + row * strides_[3] +
                       column * strides_[4]];
    }

private:
    const HostTensor& tensor_;
    Index sizes_[5]{1, 1, 1, 1, 1};
    Index strides_[5]{};
};

struct Factors {
    double x = 0;
    double w = 0;
};

/// The factors of each product of one output, channel by channel.
inline std::vector<Factors> factors_of(const ConvShape& shape, const Tensors& inputs,
                                       const Coordinates& output) {
    const Padded x(inputs.at("x"));
    const Padded w(inputs.at("w"));
    const auto [sample, filter, slice, row, column] = output;
    const auto& [depth, height, width] = shape.axes;
    const Index channels = shape.c / shape.groups;
    const Index first_channel = filter / (shape.k / shape.groups) * channels;
    std::vector<Factors> factors;
    for (Index channel = 0; channel < channels; ++channel) {
        for (Index i = 0; i < depth.filter; ++i) {
            for (Index j = 0; j < height.filter; ++j) {
                for (Index k = 0; k < width.filter; ++k) {
                    factors.push_back({x(sample, first_channel + channel,
                                         slice * depth.stride + i * depth.dilation - depth.pad,
                                         row * height.stride + j * height.dilation - height.pad,
                                         column * width.stride + k * width.dilation - width.pad),
                                       w(filter, channel, i, j, k)});
                }
            }
        }
    }
    return factors;
}

inline double bias_of(const Tensors& inputs, const Coordinates& output) {
    return inputs.contains("bias") ? inputs.at("bias")[output[1]] : 0;
}

inline double plain_output(const ConvShape& shape, const Tensors& inputs, const Coordinates& output) {
    double sum = bias_of(inputs, output);
    for (const auto [x, w] : factors_of(shape, inputs, output)) sum += x * w;
    return sum;
}

inline Tensors real_inputs(const Case& problem) {
    return problem.operation->make_inputs(problem, {"real", Trial::Kind::real}, Noise(1));
}

}  // namespace nnbench::test
