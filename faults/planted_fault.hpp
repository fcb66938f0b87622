#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// One of the faults that a family's faulty shader switches on by number.
struct PlantedFault {
    const char* name;
    const char* operation;
    FaultKind kind;
    const char* description;
    std::optional<DType> only_dtype;
};

/// A family's faulty shader. Fault 0 is the same kernel without one.
struct FaultyShader {
    Planned (*plan)(Index number, const Case&, const DeviceInfo&);
    std::vector<DType> dtypes{default_dtypes.begin(), default_dtypes.end()};

    /// Named fault.PREFIX-NAME.
    [[nodiscard]] Fault with(std::string_view prefix, const PlantedFault& fault, Index number) const;
    /// Numbers them from 1.
    void add_all(std::string_view prefix, std::span<const PlantedFault> faults, Registry& registry) const;
};

}  // namespace nnbench
