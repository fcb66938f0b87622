#pragma once

#include "harness/core/operation.hpp"

// Each operation has one starter, in a small subset of Slang that docs/architecture.md describes. These spell
// it in the other languages, with its comments and names.
namespace nnbench {

Starter starter_in_glsl(const Starter& slang);
Starter starter_in_hip(const Starter& slang);
Starter starter_in_cuda(const Starter& slang);

}  // namespace nnbench
