#pragma once

#include "harness/core/case_request.hpp"

// docs/shape-lists.md describes both formats.
namespace nnbench {

/// MIOpenDriver command lines, among any other text.
CaseFormat miopen_format();

/// The batch files of oneDNN's benchdnn.
CaseFormat benchdnn_format();

}  // namespace nnbench
