#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/tensor.hpp"

namespace nnbench {

/// Of what f64 leaves of a true zero.
inline constexpr double largest_residue = 1e-12;

/// One part of an output may be well bounded while another, such as what a graph appends to it, is not. This
/// follows one output through the trials, and finds the slices along any axis in which zeros would pass.
class SliceGuard {
public:
    struct Finding {
        std::string place;  ///< As in "y[:, 4:8]".
        bool is_undefined = false;
    };

    explicit SliceGuard(TensorSpec spec);

    /// Takes every element. `bounds` is empty in an exact trial.
    void add_trial(std::span<const double> values, std::span<const float> bounds);

    /// A slice that has admitted zeros in every trial, though it was not zero.
    [[nodiscard]] std::optional<Finding> unchecked() const;

private:
    /// Later ones outrank earlier ones.
    enum class Seen { zeros, undefined, hidden_values, checked };

    /// Neighbouring slices are taken together where they are small.
    struct Band {
        std::size_t axis = 0;
        IndexRange positions;
        Seen seen = Seen::zeros;
    };

    [[nodiscard]] Seen look_at(const Band& band, std::span<const double> values,
                               std::span<const float> bounds) const;

    TensorSpec spec_;
    std::vector<Band> open_bands_;
};

}  // namespace nnbench
