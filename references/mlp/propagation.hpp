#pragma once

#include <functional>
#include <vector>

#include "references/mlp/arithmetic.hpp"

namespace nnbench::mlp {

/// Bounds on what one layer sees in the forward pass.
struct LayerErrors {
    Array input;
    Array argument;
    Array output;
};

/// Bounds on the two factors of one layer's gradients, for each sample.
struct FactorErrors {
    std::size_t depth = 0;
    const Array& input;
    const Array& delta;
    /// The squares of what the deltas would change by if arguments that are within their error of 0 fell on
    /// the other side. Empty if there are none.
    const Array& kinks;
};

/// Bounds on a block's outputs, and on its residuals once they are rounded.
struct ResidualErrors {
    Array output;
    Array residual;
};

/// Carries the errors of a block of samples through a network.
class Propagation {
public:
    Propagation(const Model& model, const Arithmetic& arithmetic);

    [[nodiscard]] Array output_bounds(const Block& block) const;

    /// Calls `visit` for each layer, from the last. `extra`, if given, bounds a further error in the
    /// residuals.
    ResidualErrors backward(const Block& block, const std::function<void(const FactorErrors&)>& visit,
                            const Array* extra = nullptr) const;

private:
    /// Leaves the outputs' error in `error`, which starts as that of exact inputs.
    std::vector<LayerErrors> forward(const Block& block, Error& error) const;
    /// Turns the errors of a layer's feedback into those of its delta.
    void differentiate(Activation activation, const LayerValues& layer, const LayerErrors& forward,
                       Error& error, Array& kinks) const;

    const Model& model_;
    Arithmetic arithmetic_;
    bool follows_correlation_;
    std::vector<Matrix> weights_;
    std::vector<Matrix> transposed_weights_;
};

}  // namespace nnbench::mlp
