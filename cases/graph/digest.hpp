#pragma once

#include "cases/graph/signature.hpp"

namespace nnbench::graph {

/// Of what the graph computes, and on which domains. The file's form, its inner names and its weights'
/// values do not count.
std::string digest_of(const Signature& signature);

}  // namespace nnbench::graph
