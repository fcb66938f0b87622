#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/core/kernel.hpp"

namespace nnbench {

/// How a user's kernel holds its tensors.
class TensorSettings {
public:
    bool takes_views = false;

    /// These throw RequestError for a tensor that the operation lacks, or an order that does not fit it.
    void set_dtype(const Operation& operation, const std::string& tensor, DType dtype);
    void set_order(const Operation& operation, const std::string& tensor, std::vector<int> order);

    [[nodiscard]] const TensorDTypes& dtypes() const { return dtypes_; }
    /// Of the tensors that are not dense.
    [[nodiscard]] Placements placements(const Case& problem) const;
    /// NAME_stride_AXIS and NAME_offset in elements, and NAME_bytes. They are 0 for a tensor that is absent.
    [[nodiscard]] std::map<std::string, double, std::less<>> values(const Case& problem) const;

private:
    [[nodiscard]] Placement placement(const TensorSpec& spec, View view) const;

    TensorDTypes dtypes_;
    std::map<std::string, std::vector<int>, std::less<>> orders_;
};

}  // namespace nnbench
