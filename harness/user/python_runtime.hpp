#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

// What the library needs of an interpreter. The binding in python/ implements it, so the library links no
// Python. The calls throw FunctionError, OutputError, UnsupportedError and RequestError.
namespace nnbench {

/// One function on one case. The addresses are those of the buffers that its description lists.
class PythonCall {
public:
    virtual ~PythonCall() = default;

    /// As in LibraryCall.
    virtual void enqueue(std::span<void* const> addresses, void* stream) = 0;
    virtual void collect(void* stream) = 0;
    virtual bool capture(std::span<void* const> addresses, void* stream) = 0;

    /// Calls the function, only to learn which of the optional outputs it leaves out.
    virtual std::vector<std::string> find_omitted(std::span<void* const> addresses, void* stream) = 0;
};

class PythonRuntime {
public:
    virtual ~PythonRuntime() = default;

    /// Imports the sources that the arguments name, and gives the JSON that `parse_declarations` reads.
    virtual std::string declare(const std::vector<std::string>& arguments, bool is_cpu) = 0;
    /// `number` counts the declarations from 0, and `description` is JSON.
    virtual std::unique_ptr<PythonCall> bind(std::size_t number, const std::string& description) = 0;
};

/// What a worker and its Python kernels share.
struct PythonWorker {
    PythonRuntime* runtime = nullptr;
    /// Runs work in which a function may compile and tune, under a longer time limit.
    std::function<void(const std::function<void()>& work)> allow_compiling;
    bool may_capture = true;
};

}  // namespace nnbench
