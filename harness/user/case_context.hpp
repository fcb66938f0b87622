#pragma once

#include <array>
#include <optional>
#include <span>

#include "harness/user/compilers/compilers.hpp"
#include "harness/user/scalar.hpp"

namespace nnbench {

/// What a manifest's names mean for one case. Errors are RequestErrors with the manifest's line.
struct CaseContext {
    const ManifestFile& manifest;
    const Tuning& tuning;
    const Case& problem;
    const Scope& scope;
    const DeviceInfo& device;

    /// `type_name` is T.
    [[nodiscard]] Variant variant(const LaunchSettings& settings, std::string_view type_name) const;
    /// Nothing for "NAME?" in a case that lacks that tensor.
    [[nodiscard]] std::optional<BufferRef> buffer(const Setting& item) const;
    /// The values of a [buffer], laid out as a C structure.
    [[nodiscard]] std::string structure(const Setting& name) const;
    /// Nothing unless it is a tensor of the case.
    [[nodiscard]] std::optional<DType> dtype_of(const BufferRef& buffer) const;
};

/// Up to three sizes; an axis that is left out is 1.
std::array<Index, 3> evaluate_axes(std::span<const Setting> axes, const Scope& scope);

/// What to do about a kernel that takes a tensor for another dtype.
std::string dtype_advice(std::string_view tensor, DType dtype);

}  // namespace nnbench
