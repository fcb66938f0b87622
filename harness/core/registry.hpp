#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/case_request.hpp"
#include "harness/core/fault.hpp"
#include "harness/core/kernel.hpp"
#include "harness/core/operation.hpp"

namespace nnbench {

struct Registry;

/// A subcommand that lives outside the harness, such as `fit`.
struct Command {
    std::string name;
    std::string description;
    /// Gets the words after its name, parses them itself, and returns the exit status.
    std::function<int(const std::vector<std::string>& arguments, const Registry&)> run;
};

/// Everything that the harness can run.
struct Registry {
    std::vector<std::shared_ptr<const Operation>> operations;
    std::vector<Kernel> kernels;
    std::vector<Fault> faults;
    std::vector<CaseFormat> case_formats;
    std::vector<Command> commands;
    ModelReader read_model;
    /// A user's operation from an ONNX graph. Throws RequestError with the file.
    std::function<std::shared_ptr<const Operation>(const std::filesystem::path&)> read_operation;

    /// Throws RequestError if one of its operations is unknown or already has a kernel of that name.
    void add(Kernel kernel);

    /// Ignores letter case. Throws RequestError with the choices.
    [[nodiscard]] const Operation& operation(std::string_view name) const;
    [[nodiscard]] std::vector<const Kernel*> kernels_for(const Operation& wanted) const;
};

/// The built-in operations, kernels and peers.
Registry builtin_registry();

}  // namespace nnbench
