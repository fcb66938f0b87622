#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nnbench {

/// What `@nnbench.kernel` says of one function, or what the package says of a peer.
struct PythonDeclaration {
    std::string file;              ///< As --kernel has it. Empty for a peer.
    bool is_earlier_form = false;  ///< The file is one of --versus.
    bool is_default_peer = false;  ///< It runs unasked, as a built-in kernel does.
    std::string name;
    std::string operation;
    std::string origin;    ///< "mine.py:12"
    std::string manifest;  ///< The decorator's keys, as TOML.
    bool runs_on_cpu = false;
    bool runs_on_gpu = false;
    std::vector<std::string> parameters;
    std::vector<std::string> required;  ///< Those with no default.
};

/// What `nnbench.operation` has made.
struct ExportedOperation {
    std::string file;    ///< An ONNX file, which lasts as long as the command.
    std::string origin;  ///< "mine.py:12"
};

struct PythonDeclarations {
    std::vector<PythonDeclaration> kernels;
    std::vector<ExportedOperation> operations;
};

bool is_python_file(const std::filesystem::path& file);

PythonDeclarations parse_declarations(std::string_view json);

/// Runs `action` of the package beside this library, on the interpreter that NNBENCH_PYTHON names.
std::vector<std::string> python_command(std::string action);

/// Imports the sources in a process of their own. Throws RequestError with the user's line if that fails.
PythonDeclarations read_declarations(std::span<const std::string> arguments);

}  // namespace nnbench
