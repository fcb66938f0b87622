#pragma once

#include "harness/core/backend.hpp"
#include "harness/core/case.hpp"

/// What the cuBLASLt module exports: it sets `planned` to the fastest algorithm that it finds on the device,
/// among those that keep `precision`.
extern "C" [[gnu::visibility("default")]] void nnbench_cublaslt_search(const nnbench::Case& problem,
                                                                       nnbench::Precision precision,
                                                                       nnbench::Backend& backend,
                                                                       nnbench::Planned& planned);
