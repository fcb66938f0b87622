#pragma once

#include <span>
#include <vector>

#include "harness/suites/selection.hpp"

// The cases that exist because a kernel holds tensors in dtypes of its own, or takes views.
namespace nnbench {

/// The same problem, with each tensor in the dtype in which the kernel holds it.
Case with_tensor_dtypes(Case problem, const Kernel& kernel);

/// The cases in which the kernel meets this problem: with its own dtypes and, for the `edge` suite, also as
/// one of the views if it takes them.
std::vector<Case> forms_for(const Case& problem, const Kernel& kernel, bool with_views);

/// Adds each kernel's forms of a case after it. Those that probe a hazard also get views.
void add_tensor_forms(std::vector<SelectedCase>& cases, const Registry& registry);

/// Takes the cells `view` and `dtype.NAME` out of a request's.
TensorForm take_tensor_form(Parameters& cells);

}  // namespace nnbench
