#pragma once

#include <string>

#include "harness/core/promise.hpp"

// The precision of a promise is its accumulation, its factors and its intermediates. Two may have no order.
namespace nnbench {

/// Whether `one` may lose nothing that `other` may not.
bool is_as_precise(const Promise& one, const Promise& other);

/// The precision alone, in its shortest spelling, and without roundings that tensors of `dtype` do not feel.
/// The stages of matrix work may always be rounded to the dtype.
Promise effective_precision(const Promise& promise, DType dtype, bool is_matrix_work);

/// "f32", "tf32", "bf16-factor" or "f16, bf16-intermediate": it reads well before "precision" and "promise".
std::string precision_name(const Promise& promise);

}  // namespace nnbench
