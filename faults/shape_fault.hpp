#pragma once

#include <functional>
#include <span>

#include "harness/core/registry.hpp"

namespace nnbench {

/// A right kernel whose host code passes it a wrong key on some shapes. No row of `edge.csv` shows such a
/// fault, so it tests the cases that the suite makes.
struct ShapeFault {
    const char* name;
    const char* operation;
    FaultKind kind;
    const char* description;
    /// The keys that it gets wrong on this case. They must not make any tensor larger.
    Parameters (*mistake)(const Case&);
    /// Null if it takes every shape.
    bool (*when)(const Case&) = nullptr;
};

void add_shape_faults(std::span<const ShapeFault> faults, const decltype(Kernel::plan)& plan_rightly,
                      Registry& registry);

/// The mistake of holding a size to a limit.
Parameters capped(const Case& problem, const char* key, Index limit);

}  // namespace nnbench
