#pragma once

#include <stdexcept>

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

}  // namespace nnbench
