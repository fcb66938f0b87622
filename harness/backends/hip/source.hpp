#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
    std::vector<std::string> flags;  ///< After the toolchain's own options.
};

/// Whether every source may include it, with no toolkit installed.
bool is_built_in_header(std::string_view name);

/// C++ that compiles, after kernels/common/signature.hiph, only if the function takes these arguments.
std::string signature_assertions(std::span<const Argument> arguments, std::string_view entry);

/// The launch's program, after the platform header and its macros. It ends in assertions that the kernel
/// takes the launch's arguments: no driver tells a float from an integer, and AMD's tells nothing.
Source make_source(const Launch& launch, int wave_size);

}  // namespace nnbench::hip
