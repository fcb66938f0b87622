#pragma once

#include "harness/core/operation.hpp"

namespace nnbench {

/// conv2d or conv3d: cross-correlation with zero padding. docs/convolution.md describes it.
class Convolution final : public Operation {
public:
    explicit Convolution(int rank) : rank_(rank) {}

    [[nodiscard]] std::string_view name() const override { return rank_ == 2 ? "conv2d" : "conv3d"; }
    [[nodiscard]] std::span<const Key> keys() const override;
    [[nodiscard]] bool has_layouts() const override { return true; }
    [[nodiscard]] std::vector<std::string> optional_tensors() const override { return {"bias"}; }

    void describe(Case& problem) const override;
    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override;
    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override;
    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise noise) const override;
    [[nodiscard]] Parameters random_parameters(Random& random) const override;
    [[nodiscard]] const ShapeSpace* shape_space() const override;

private:
    int rank_;  ///< The number of spatial axes.
};

}  // namespace nnbench
