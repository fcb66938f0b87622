#pragma once

#include "cases/graph/signature.hpp"
#include "harness/core/operation.hpp"

namespace nnbench::graph {

/// A plain kernel for the graph: a thread for each element, and a launch for each output and for each sum
/// that is read more than once. Throws RequestError that names a node which it cannot write.
Starter make_starter(const Signature& signature, StarterSource language);

}  // namespace nnbench::graph
