#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/core/case.hpp"

namespace nnbench {

struct ListedCase {
    const Case* problem = nullptr;
    std::vector<std::string> kernels;
};

/// A case's parameters, tensors and counts, for other programs.
std::string case_json(const ListedCase& listed);

/// What `nnbench list --json` prints.
std::string listing_json(const std::string& device, std::span<const ListedCase> cases);

}  // namespace nnbench
