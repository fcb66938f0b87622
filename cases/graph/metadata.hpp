#pragma once

#include "cases/graph/signature.hpp"

namespace nnbench::graph {

/// Reads the entries `nnbench.*` into the keys and the tensors. Throws RequestError with the entry.
void apply_metadata(Signature& signature);

}  // namespace nnbench::graph
