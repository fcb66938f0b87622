#pragma once

#include <map>
#include <string>

#include "harness/core/plan.hpp"

namespace nnbench::hip {

/// What a compiler is given for one launch.
struct Source {
    std::string name;  ///< For messages.
    std::string entry;
    std::string text;
    std::map<std::string, std::string> headers;
    /// False if it may include a file that is not among `headers`, which the compiler would look for on disk.
    bool is_complete = true;
};

/// The launch's program, after the platform header and its macros. It ends in assertions that the kernel
/// takes the launch's arguments: no driver tells a float from an integer, and AMD's tells nothing.
Source make_source(const Launch& launch, int wave_size);

}  // namespace nnbench::hip
