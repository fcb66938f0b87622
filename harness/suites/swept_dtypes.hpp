#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// Which dtypes a request for cases is expanded to.
class SweptDTypes {
public:
    /// `only` is --dtype. A built-in suite names a dtype for its size, so with `by_size` it stands for the
    /// others of that size that are asked for.
    SweptDTypes(std::optional<DType> only, const Registry& registry, bool by_size = false)
        : only_(only), registry_(registry), by_size_(by_size) {}

    /// `named` is empty if the request gives none.
    [[nodiscard]] std::vector<DType> of(const Operation& operation, std::span<const DType> named = {}) const;

private:
    [[nodiscard]] bool is_asked_for(const Operation& operation, DType dtype) const;

    std::optional<DType> only_;
    const Registry& registry_;
    bool by_size_;
};

/// The default dtypes, with `featured` in the place of the one of its size.
std::vector<DType> dtypes_featuring(DType featured);

}  // namespace nnbench
