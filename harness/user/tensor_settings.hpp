#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/core/kernel.hpp"

namespace nnbench {

/// How much of a view a kernel gets. A `when` that refuses one is offered the next, or no stride would be
/// tried.
enum class ViewScope {
    all,           ///< Every tensor, each with gaps of its own.
    equal_gaps,    ///< Tensors of one shape get the same gaps.
    inputs,        ///< Outputs and state are dense.
    input_arrays,  ///< Vectors are dense too.
};

inline constexpr std::array all_view_scopes{ViewScope::all, ViewScope::equal_gaps, ViewScope::inputs,
                                            ViewScope::input_arrays};

/// As Plan has them.
std::vector<std::string> view_limits_of(ViewScope scope);

/// How a user's kernel holds its tensors.
class TensorSettings {
public:
    bool takes_views = false;

    /// These throw RequestError for a tensor that the operation lacks, or an order that does not fit it.
    void set_dtype(const Operation& operation, const std::string& tensor, DType dtype);
    void set_order(const Operation& operation, const std::string& tensor, std::vector<int> order);

    [[nodiscard]] const TensorDTypes& dtypes() const { return dtypes_; }
    /// Of the tensors that are not dense.
    [[nodiscard]] Placements placements(const Case& problem, ViewScope scope) const;
    /// Whether the view then reaches some tensor.
    [[nodiscard]] static bool leaves_a_view(const Case& problem, ViewScope scope);
    /// NAME_stride_AXIS and NAME_offset in elements, and NAME_bytes. They are 0 for a tensor that is absent.
    [[nodiscard]] std::map<std::string, double, std::less<>> values(const Case& problem,
                                                                    ViewScope scope) const;

private:
    [[nodiscard]] Placement placement(const Case& problem, const TensorSpec& spec, ViewScope scope) const;

    TensorDTypes dtypes_;
    std::map<std::string, std::vector<int>, std::less<>> orders_;
};

}  // namespace nnbench
