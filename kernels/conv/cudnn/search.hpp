#pragma once

#include "harness/core/backend.hpp"
#include "harness/core/case.hpp"

/// What the cuDNN module exports: it sets `planned` to the fastest engine that it finds on the device,
/// among those that keep `precision`.
extern "C" [[gnu::visibility("default")]] void nnbench_cudnn_search(const nnbench::Case& problem,
                                                                    nnbench::Precision precision,
                                                                    nnbench::Backend& backend,
                                                                    nnbench::Planned& planned);
