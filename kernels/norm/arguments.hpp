#pragma once

#include <array>
#include <vector>

#include "harness/core/plan.hpp"
#include "references/norm/form.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {

/// The kernels' `Form`.
inline std::uint32_t form_bits(const Case& problem) {
    const Form form = form_of(problem);
    const bool has_f32_affine = form.has_gamma && problem.tensor("gamma").dtype != problem.dtype;
    std::uint32_t bits = 0;
    for (int place = 0; const bool bit : {form.is_centred, form.has_gamma, form.reads_beta(), form.has_swish,
                                          has_f32_affine, form.is_backward && form.has_beta})
        bits |= std::uint32_t{bit} << place++;
    return bits;
}

/// A null pointer if the case has no such tensor.
inline Argument tensor_or_null(const Case& problem, const char* name) {
    return problem.has_tensor(name) ? Argument(BufferRef{name}) : Argument(std::int64_t{0});
}

/// The tensors of a forward pass, or those that a backward pass reads, and then the rest.
inline std::vector<Argument> tensors_then(const Case& problem, const std::vector<Argument>& rest) {
    std::vector<Argument> arguments;
    for (const char* name : form_of(problem).is_backward
                                ? std::array{"dy", "x", "gamma", "beta", "mean", "rstd"}
                                : std::array{"x", "gamma", "beta", "y", "mean", "rstd"})
        arguments.push_back(tensor_or_null(problem, name));
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return arguments;
}

/// The same, followed by the generic kernels' `Geometry`.
inline std::vector<Argument> generic_arguments(const Case& problem, std::vector<Argument> outputs,
                                               std::int32_t lanes) {
    const Shape shape = shape_of(problem);
    outputs.insert(outputs.end(), {shape.samples, shape.channels, shape.spatial, shape.groups,
                                   std::int32_t{shape.channels_last}, form_bits(problem), lanes});
    return tensors_then(problem, outputs);
}

}  // namespace nnbench::norm
