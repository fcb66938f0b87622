#pragma once

#include "harness/core/random.hpp"
#include "harness/core/shape_space.hpp"

// The shapes of operations that reduce each row of a matrix.
namespace nnbench {

inline constexpr Range any_row_size{1, 0x1p26};

KeyClasses row_length_classes();

/// For rows, samples and groups, of which a workgroup takes one or a few. The last classes pass 65535
/// workgroups of 1, 16 and 64.
KeyClasses row_count_classes(bool reaches_millions);

/// For `ShapeSpace::cost`.
double row_cost(double rows, double length);

/// The keys `rows` and `cols` of a small case.
Parameters random_rows(Random& random);

}  // namespace nnbench
