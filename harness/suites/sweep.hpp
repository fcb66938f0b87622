#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/suites/selection.hpp"
#include "harness/suites/swept_dtypes.hpp"

namespace nnbench {

/// What an edge case probes; see harness/suites/edge/hazard.hpp.
inline constexpr std::string_view hazard_column = "hazard";
inline constexpr std::string_view model_column = "model";
inline constexpr std::string_view repeats_column = "repeats";

/// The cases that one request stands for: every combination of its "a|b|c" values, with the swept dtypes and
/// both layouts where it gives none. They can be counted before any is made. Errors start with the origin.
class Sweep {
public:
    Sweep(const CaseRequest& request, const SweptDTypes& swept, const Registry& registry);

    /// A double, since a careless sweep overflows any integer.
    [[nodiscard]] double count() const;
    void expand(std::vector<SelectedCase>& cases) const;

private:
    [[nodiscard]] std::vector<Layout> layouts_of(const Operation& operation) const;
    [[nodiscard]] double combinations() const;
    void add_combination(const Operation& operation, Index number, std::vector<SelectedCase>& cases) const;

    std::string origin_;
    std::string name_;
    std::string hazard_;
    TensorForm form_;
    std::map<std::string, Index> models_;
    std::vector<const Operation*> operations_;
    std::map<const Operation*, std::vector<DType>> dtypes_;
    std::vector<Layout> layouts_;
    std::map<std::string, std::vector<std::string>> choices_;
};

}  // namespace nnbench
