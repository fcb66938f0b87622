#pragma once

#include "harness/core/case.hpp"
#include "references/graph/probes.hpp"
#include "references/graph/program.hpp"

namespace nnbench::graph {

struct StepResult {
    Array values;
    Array errors;  ///< Empty if it is exact.
    Probes probes;
    /// `errors` allows for one rounding to this.
    NumberFormat held;
    DType dtype = DType::f32;
    std::optional<Kinks> kinks;  ///< Only of an output.
};

/// Later steps read the result as it leaves it.
using StepObserver = std::function<void(Index number, Arguments arguments, StepResult& result)>;

/// The results of the program's outputs. Without a promise they have only values.
std::vector<StepResult> evaluate(const Program& program, const Case& problem, const Tensors& inputs,
                                 const std::optional<Promise>& promise, const StepObserver& observe = {});

/// What rounding to `format` adds to the error of `x`.
double rounding_error(const NumberFormat& format, const rules::Bounded<>& x);

}  // namespace nnbench::graph
