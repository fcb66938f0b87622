#pragma once

#include "harness/core/case.hpp"

namespace nnbench::norm {

/// Which of the normalisations a case is.
struct Form {
    bool is_backward = false;
    bool is_centred = true;  ///< All but RMS norm.
    bool has_gamma = true;
    /// A backward pass then writes dbeta, and reads beta only for the swish.
    bool has_beta = true;
    bool has_swish = false;

    [[nodiscard]] bool reads_beta() const { return has_beta && (!is_backward || has_swish); }
};

inline Form form_of(const Case& problem) {
    return {.is_backward = problem.has_tensor("dx"),
            .is_centred = problem.has_tensor("mean"),
            .has_gamma = problem.value("has_gamma") != 0,
            .has_beta = problem.value("has_beta") != 0,
            .has_swish = problem.value("has_swish") != 0};
}

}  // namespace nnbench::norm
