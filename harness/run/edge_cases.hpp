#pragma once

#include <map>
#include <span>

#include "harness/backends/devices.hpp"
#include "harness/core/registry.hpp"
#include "harness/core/result.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/selection.hpp"

namespace nnbench {

/// What `edge` adds to its rows on one device.
struct EdgeCases {
    std::vector<Case> cases;
    /// By case id, the kernels for which the case was made. No other kernel runs it.
    std::map<std::string, std::vector<const Kernel*>> kernels;
    std::vector<UntriedHazards> untried;

    [[nodiscard]] bool is_for(const std::string& case_id, const Kernel& kernel) const;
};

/// Fits the suite to each kernel of these operations, and keeps what the filter and the selection's dtype
/// allow. It adds the cases that were fitted to a kernel's earlier form, or in the baseline, and that it now
/// refuses.
EdgeCases fitted_edge_cases(const Device& device, std::span<const Operation* const> operations,
                            const CaseSelection& selection, const Filter& filter, const Registry& registry,
                            std::span<const Result> baseline);

}  // namespace nnbench
