#pragma once

#include <array>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench {

/// An embedded shader, by its path without the suffixes: "kernels/norm/vulkan/generic".
Program slang_program(std::string_view stem, std::initializer_list<Index> constants = {});
Program slang_program(std::string_view stem, DType dtype, std::initializer_list<Index> constants = {});

/// An embedded HIP source, by its path. It sees the macro T, the type of `dtype`, and each of `sizes` as a
/// macro.
Program hip_program(std::string_view path, std::string entry, DType dtype,
                    const std::map<std::string, Index>& sizes = {});

/// A grid of at least `workgroups`, folded onto the second axis past the first one's limit. The kernel
/// numbers its workgroup as y * width + x, and must ignore those past the end.
std::array<Index, 3> folded_grid(Index workgroups, const DeviceInfo& device);

}  // namespace nnbench
