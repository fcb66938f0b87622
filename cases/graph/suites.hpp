#pragma once

#include "cases/graph/valid_sizes.hpp"
#include "harness/core/random.hpp"
#include "harness/core/shape_space.hpp"

// The cases that a graph gets when its user names none.
namespace nnbench::graph {

std::vector<Parameters> suite_rows(const Signature& signature, const ValidSizes& valid,
                                   std::string_view suite);
Sizes random_sizes(const ValidSizes& valid, Random& random);
/// It refers to both arguments.
ShapeSpace shape_space(const Signature& signature, const ValidSizes& valid);

}  // namespace nnbench::graph
