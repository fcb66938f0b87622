#include "references/mlp/arithmetic.hpp"

namespace nnbench::mlp {

Arithmetic::Arithmetic(const Case& problem, const Promise& promise)
    : formats_(formats_of(promise, problem.dtype)),
      sum_step_(formats_.accumulator.step()),
      step_(formats_.intermediates.step()),
      sum_drift_(sum_step_ / (formats_.accumulator.holds(format_of(DType::f32)) ? 4 : 16)),
      flushed_(operands().smallest_normal),
      flushed_sum_(formats_.accumulator.smallest_normal) {
    const rules::Factor x(promise, problem.tensor("x").dtype);
    const rules::Factor w(promise, problem.tensor("w").dtype);
    const rules::Factor hidden(promise, problem.dtype);
    // A weight meets x, a hidden value or a delta, and a delta meets x or a hidden value.
    narrowing_ = std::max(w.narrowing, hidden.narrowing) + std::max(x.narrowing, hidden.narrowing);
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_read()) flushed_ = std::max(flushed_, format_of(spec.dtype).smallest_normal);
    }
}

}  // namespace nnbench::mlp
