#pragma once

#include "harness/core/operation.hpp"
#include "references/conv/direction.hpp"

namespace nnbench {

/// conv2d or conv3d: cross-correlation with zero padding. docs/convolution.md describes it.
/// Its gradients have the same keys and shapes, and bring their own data and references.
class Convolution : public Operation {
public:
    explicit Convolution(int rank) : Convolution(rank, ConvDirection::forward) {}

    [[nodiscard]] std::string_view name() const override { return name_; }
    [[nodiscard]] std::span<const Key> keys() const override;
    [[nodiscard]] bool has_layouts() const override { return true; }
    [[nodiscard]] std::vector<std::string> optional_tensors() const override { return {bias_name()}; }

    void describe(Case& problem) const override;
    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override;
    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override;
    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise noise) const override;
    [[nodiscard]] Parameters random_parameters(Random& random) const override;
    [[nodiscard]] const ShapeSpace* shape_space() const override;

protected:
    Convolution(int rank, ConvDirection direction)
        : rank_(rank), direction_(direction), name_(conv_operation_name(rank, direction)) {}

private:
    [[nodiscard]] const char* bias_name() const {
        return direction_ == ConvDirection::wgrad ? "dbias" : "bias";
    }

    int rank_;  ///< The number of spatial axes.
    ConvDirection direction_;
    std::string name_;
};

}  // namespace nnbench
