#pragma once

#include <optional>
#include <span>

#include "harness/core/reference.hpp"
#include "harness/core/result.hpp"
#include "harness/verify/snapshot.hpp"

namespace nnbench {

struct WrongElement {
    Index index = 0;
    double value = 0;
    double expected = 0;  ///< NaN where a sampled reference has no value.
};

/// How one tensor compares with its reference.
struct Errors {
    Index checked = 0;
    Index wrong = 0;
    /// The largest error divided by its bound; infinite for a NaN, or for any error where the bound is 0.
    double worst_ratio = 0;
    std::optional<WorstElement> worst;
};

/// Compares every element of `expected`, each within its own bound, or exactly if `bounds` is empty.
/// The elements that a sampled reference leaves out must still have been written, and not be NaN. An exact
/// comparison also has `Expected::find_mismatches` look at them.
/// `on_wrong` is called for each wrong element, by one thread at a time and in no fixed order.
Errors compare_elements(const Snapshot& actual, const Expected& expected, std::span<const float> bounds,
                        const std::function<void(const WrongElement&)>& on_wrong = {});

}  // namespace nnbench
