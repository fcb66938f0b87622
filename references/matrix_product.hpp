#pragma once

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// A matrix of doubles with any strides, so that a transpose costs nothing.
struct StridedMatrix {
    const double* data = nullptr;
    Index rows = 0;
    Index columns = 0;
    Index row_step = 0;
    Index column_step = 0;

    /// Of an Eigen matrix, array, block or transpose.
    static StridedMatrix of(const auto& matrix) {
        return {matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
    }
};

enum class OldSums { replaced, added_to };

/// left · right on one thread, into the dense column-major `sums`. Unlike Eigen's product, it uses AVX-512
/// where the processor has it, whatever the build's target. Each sum is taken in order, so the bits are the
/// same.
void multiply_matrices(const StridedMatrix& left, const StridedMatrix& right, double* sums, OldSums old_sums);

}  // namespace nnbench
