#include "references/mlp/error.hpp"

#include "harness/core/random.hpp"

namespace nnbench::mlp {
namespace {

/// A deviation that is estimated from this many draws is exceeded sevenfold once in 10,000 times.
constexpr std::size_t probe_count = 8;

}  // namespace

Error::Error(const Array& values, bool follows_correlation)
    : variance_(Array::Zero(values.rows(), values.cols())) {
    if (!follows_correlation) return;
    probes_.assign(probe_count, variance_);
    shift_ = variance_;
}

void Error::add_to_probes(const Array& size) {
    for (Index at = 0; at < size.size(); ++at) {
        std::uint64_t signs = Noise(0).bits(signs_drawn_++);
        for (Array& probe : probes_) {
            probe(at) += size(at) * (2 * static_cast<double>(signs & 1) - 1);
            signs >>= 1;
        }
    }
}

void Error::add_drift(double share, const Array& values) {
    drift_ += share;
    if (!probes_.empty() && !is_backward_) shift_ += share * values;
}

void Error::scale(const Array& gain) {
    variance_ *= gain.square();
    for (Array& probe : probes_) probe *= gain;
    if (shift_.size() > 0) shift_ *= gain;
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
    is_backward_ = true;
}

Array Error::bound(const Array& values) const {
    const auto drifted = drift_ * values.abs();
    if (probes_.empty() && !is_backward_) return drifted + safety * variance_.sqrt();
    if (probes_.empty()) return drifted + shift_.abs() + safety * variance_.sqrt();
    const Array found = is_backward_ ? Array(drifted + shift_.abs()) : drifted.max(shift_.abs());
    Array squares = Array::Zero(values.rows(), values.cols());
    for (const Array& probe : probes_) squares += probe.square();
    return found + safety * variance_.max(squares / double{probe_count}).sqrt();
}

}  // namespace nnbench::mlp
