#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace nnbench {

/// The request cannot be carried out: bad input, no device, nothing to run. The exit status is 2.
class RequestError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A driver call failed while a kernel was prepared or run. The verdict is `crash`.
class DeviceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A kernel that is a function raised an exception. The verdict is `crash`.
class FunctionError : public DeviceError {
public:
    FunctionError(const std::string& cause, std::string calls)
        : DeviceError(cause), traceback(std::move(calls)) {}

    std::string traceback;
};

/// What a function returned cannot be its output: the shape or the dtype is wrong. The verdict is `fail`.
class OutputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A function found out as it ran that it does not take the case. The verdict is `unsupported`.
class UnsupportedError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace nnbench
