#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/layout.hpp"
#include "harness/core/parameters.hpp"
#include "harness/core/placement.hpp"
#include "harness/core/tensor.hpp"

namespace nnbench {

class Operation;

using TensorDTypes = std::map<std::string, DType, std::less<>>;

/// How the tensors of a case depart from what its operation describes. Each form is a case of its own.
struct TensorForm {
    TensorDTypes dtypes;
    View view = View::dense;

    /// "" or "+g-f16+padded"
    [[nodiscard]] std::string suffix() const;
    auto operator<=>(const TensorForm&) const = default;
};

/// An operation with every parameter fixed, a dtype and a layout. `make_case` makes valid ones.
struct Case {
    const Operation* operation = nullptr;
    std::string name;
    Parameters parameters;  ///< Every key, in canonical spelling.
    DType dtype = DType::f32;
    Layout layout = Layout::none;
    TensorForm form;

    /// The numeric keys and the derived sizes, as a manifest's expressions see them.
    std::map<std::string, double, std::less<>> values;
    std::vector<TensorSpec> tensors;
    /// Of the plain algorithm, with a multiply-add as 2.
    double flops = 0;
    /// Whether the FLOPs are matrix products, which matrix units could do.
    bool is_matrix_work = false;
    /// The part of `flops` and of `bytes()` that a right kernel need not do, such as products with padding.
    double skippable_flops = 0;
    double skippable_bytes = 0;
    /// Host memory that the reference needs for results that are no tensors of the case.
    double reference_bytes = 0;

    /// What an edge case probes: "more than 65535 workgroups".
    std::string hazard;
    /// For a shape that was fitted to a kernel, the id of the case whose hazard it probes.
    std::string stands_in_for;
    /// How often each model that has this layer runs it.
    std::map<std::string, Index> models;

    /// conv3d/c3d-3b/f16/last
    [[nodiscard]] std::string id() const;
    /// What `--case` takes to give this case again: "conv2d n=1 c=8 ... dtype=f16 layout=last".
    [[nodiscard]] std::string specification() const;
    /// Each input and each output once; state counts as both.
    [[nodiscard]] double bytes() const;

    [[nodiscard]] double value(std::string_view key) const;
    [[nodiscard]] Index size(std::string_view key) const { return static_cast<Index>(value(key)); }
    [[nodiscard]] bool has_tensor(std::string_view tensor_name) const;
    [[nodiscard]] const TensorSpec& tensor(std::string_view tensor_name) const;
    /// The element count of the largest tensor, which decides whether 32-bit indices will do.
    [[nodiscard]] Index largest_tensor() const;
};

/// Applies defaults and validates; throws RequestError. An empty name becomes a stable one made from the
/// parameters. The layout is ignored by an operation that has no choice of it.
Case make_case(const Operation& operation, Parameters parameters, DType dtype, Layout layout = Layout::none,
               std::string name = {}, TensorForm form = {});

/// Past either of these a reference is computed for a sample of the elements.
inline constexpr Index max_fully_checked_elements = Index{1} << 28;
inline constexpr double max_fully_checked_flops = 0x1p40;

bool is_sampled(const Case& problem);

/// Uninitialised tensors for everything that the case reads.
Tensors allocate_inputs(const Case& problem);

}  // namespace nnbench
