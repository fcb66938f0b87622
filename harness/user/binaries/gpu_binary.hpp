#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/core/profile.hpp"
#include "harness/user/binaries/symbols.hpp"

namespace nnbench {

struct CompiledKernel {
    std::string symbol;
    std::vector<ParameterType> parameters;
    LaunchResources resources;  ///< Registers, spills and static shared memory. PTX has none yet.
};

struct GpuBinary {
    std::string image;         ///< What the driver loads.
    std::string architecture;  ///< "sm_90a", "gfx942"
    bool is_ptx = false;
    std::vector<CompiledKernel> kernels;

    [[nodiscard]] std::vector<std::string> symbols() const;
};

/// PTX, a cubin, an AMD code object or a bundle of those, told apart by their contents. Throws RequestError
/// if it is none of them, or has no code that runs on the architecture.
GpuBinary read_gpu_binary(std::string_view bytes, std::string_view architecture);

/// Throws RequestError if a shared library has code for GPUs, and none of it runs on the architecture.
void check_library_runs_on(std::string_view library, std::string_view architecture);

GpuBinary read_ptx(std::string_view text);
GpuBinary read_cubin(std::string_view bytes);
GpuBinary read_amd_code_object(std::string_view bytes);

}  // namespace nnbench
