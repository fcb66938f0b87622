#pragma once

#include <string>

#include "harness/core/kernel.hpp"

namespace nnbench {

/// The kinds of fault seen in real GPU kernels.
enum class FaultKind {
    index_overflow,
    grid_limit,
    tail,
    subgroup_assumption,
    groups,
    axes_swapped,
    asymmetric_padding,
    fast_path,
    size_one_axis,
    low_precision,
    variance_cancellation,
    activation_overflow,
    epsilon,
    decay,
    optimizer_state,
    backward,
    missing_barrier,
    unwritten_output,
    out_of_range,
    aligned_only,  ///< In a kernel that takes only aligned shapes.
    key_pair,      ///< Shows only when two keys meet.
    large_key,
    model_data,  ///< Shows only on values that trained models have, such as a gamma of zero.
    lost_tile,   ///< One tile of a long reduction is lost or counted twice.
    stale_shared,
    stale_output,  ///< Reads an output or workspace first, through a max or a comparison that hides NaN.
    replay,
    no_work,
};

/// A real kernel with one planted fault, which `nnbench selftest` must see fail.
struct Fault {
    /// Named fault.*. It says `unsupported` on a device that cannot show the fault.
    Kernel kernel;
    FaultKind kind = FaultKind::tail;
    std::string description;
    std::string suite = "edge";
};

}  // namespace nnbench
