#pragma once

#include <cmath>

#include "harness/core/case.hpp"

namespace nnbench::optim {

/// The kernels number the rules in this order too.
enum class Rule { sgd, adam, lion };

/// Of each tensor. State that the rule lacks has f32's.
struct TensorFormats {
    NumberFormat w;
    NumberFormat g;
    NumberFormat m;
    NumberFormat v;
};

/// A case of sgd, adam or lion. A key that the rule lacks is zero.
struct Settings {
    Rule rule = Rule::sgd;
    DType dtype = DType::f32;
    TensorFormats formats;
    Index count = 0;
    double lr = 0;
    double decay = 0;
    double grad_scale = 0;
    double beta1 = 0;
    double beta2 = 0;
    double eps = 0;
    double step = 0;

    [[nodiscard]] bool has_m() const { return rule != Rule::sgd; }
    [[nodiscard]] bool has_v() const { return rule == Rule::adam; }
    /// What Adam divides a moment by.
    [[nodiscard]] double correction(double beta) const { return 1 - std::pow(beta, step); }
};

Settings settings_of(const Case& problem);

}  // namespace nnbench::optim
