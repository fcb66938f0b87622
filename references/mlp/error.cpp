#include "references/mlp/error.hpp"

namespace nnbench::mlp {

Error::Error(const Array& values, bool follows_correlation)
    : variance_(Array::Zero(values.rows(), values.cols())) {
    if (!follows_correlation) return;
    probes_.assign(probe_count, variance_);
    shift_ = variance_;
}

void Error::transform(const Array& matrix, const Array& squares) {
    variance_ = product(squares, variance_);
    for (Array& probe : probes_) probe = product(matrix, probe);
    if (shift_.size() > 0) shift_ = product(matrix, shift_);
}

void Error::turn_back(const Array& outputs, const Array& output_bound) {
    if (probes_.empty()) shift_ = (drift_ * outputs).min(output_bound).max(-output_bound);
    variance_ = variance_.max(((output_bound - shift_.abs()).max(0.0) / safety).square());
    drift_ = 0;
}

}  // namespace nnbench::mlp
