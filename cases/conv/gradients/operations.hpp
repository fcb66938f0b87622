#pragma once

#include "cases/conv/operation.hpp"
#include "references/conv/shape.hpp"

// docs/convolution-gradients.md describes both.
namespace nnbench {

/// conv2d-dgrad or conv3d-dgrad: dx from dy and w. With a bias it is a transposed convolution.
class DataGradient final : public Convolution {
public:
    explicit DataGradient(int rank) : Convolution(rank, ConvDirection::dgrad) {}

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override;
    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override;
    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise noise) const override;
};

/// conv2d-wgrad or conv3d-wgrad: dw, and with a bias dbias, from x and dy.
class WeightGradient final : public Convolution {
public:
    explicit WeightGradient(int rank) : Convolution(rank, ConvDirection::wgrad) {}

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override;
    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override;
    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise noise) const override;
    [[nodiscard]] std::optional<std::string> why_uncheckable(const Case& problem,
                                                             const Promise& promise) const override;
};

/// The conv3d case of any shape, for code that restates a gradient as a forward convolution.
Case forward_case(const ConvShape& shape, DType dtype, TensorForm form = {});

}  // namespace nnbench
