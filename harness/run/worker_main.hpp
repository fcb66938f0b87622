#pragma once

#include <span>
#include <string>

#include "harness/core/registry.hpp"
#include "harness/user/python_runtime.hpp"

namespace nnbench {

/// Executes commands from the standard input until it closes, and answers on the standard output.
/// The arguments are those that a Supervisor adds to its worker command.
void serve_as_worker(std::span<const std::string> arguments, Registry registry,
                     PythonRuntime* python = nullptr);

}  // namespace nnbench
