#pragma once

#include <vector>

#include "kernels/conv/dgrad_as_forward.hpp"

namespace nnbench::conv_hip {

/// Defines the macros that phases.hiph needs.
void define_phases(Program& program, const conv::DgradAsForward& form);

/// A place in the blocks of dx, numbered with the width fastest.
struct Place {
    Index number = 0;
    Index taps = 0;  ///< Those that land on it.
};

/// All of a block's, with the most taps first. No axis may have both a stride and a dilation.
std::vector<Place> places_of(const conv::DgradAsForward& form);

}  // namespace nnbench::conv_hip
