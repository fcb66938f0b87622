#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/core/result.hpp"
#include "harness/user/python_declarations.hpp"
#include "harness/user/python_runtime.hpp"

namespace nnbench {

/// Where the kernels and operations that are not compiled in come from. A worker loads them again.
struct KernelSources {
    std::vector<std::filesystem::path> files;          ///< --kernel
    std::vector<std::filesystem::path> earlier_forms;  ///< --versus
    std::vector<std::string> peers;                    ///< --peer: torch.eager and torch.compile.
    std::vector<std::filesystem::path> operations;     ///< --op

    /// Those that an interpreter has to import.
    [[nodiscard]] KernelSources in_python() const;
    [[nodiscard]] bool empty() const { return to_arguments().empty(); }

    /// As a worker's arguments, and back.
    [[nodiscard]] std::vector<std::string> to_arguments() const;
    static KernelSources from_arguments(std::span<const std::string> arguments);
};

/// What the sources in Python declare, and where those functions will run.
struct PythonKernels {
    PythonDeclarations declared;
    bool has_default_peers = true;
    bool is_cpu = false;
    PythonWorker* worker = nullptr;
};

/// The kernels of one manifest or function.
using Tunings = std::vector<Kernel>;

/// One --kernel. A manifest counts as one function.
struct KernelFile {
    std::filesystem::path path;
    std::vector<Tunings> functions;
};

/// Adds them and their operations to the registry.
std::vector<KernelFile> add_user_kernels(Registry& registry, const KernelSources& sources,
                                         const PythonKernels& python);

}  // namespace nnbench
