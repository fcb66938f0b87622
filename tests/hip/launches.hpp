#pragma once

#include <string>

#include "harness/core/files.hpp"
#include "harness/core/plan.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {

/// One workgroup of the kernel `run`, in a file named mine.hip.
inline Launch launch_of(std::string code, std::vector<Argument> arguments = {}, Index threads = 1) {
    return {.program = {.name = "mine.hip", .code = std::move(code), .entry = "run"},
            .arguments = std::move(arguments),
            .workgroup = {threads, 1, 1}};
}

/// 256 elements of x and y, in two workgroups, with a scale of 2.
inline Launch user_launch() {
    return {.program = {.name = "user_kernel.hip",
                        .code = read_file(source_folder() / "tests/hip/user_kernel.hip", 1 << 20),
                        .entry = "reverse",
                        .defines = {{"T", "float"}}},
            .arguments = {BufferRef{"x"}, BufferRef{"y"}, std::uint32_t{256}, 2.0F},
            .grid = {2, 1, 1},
            .workgroup = {128, 1, 1},
            .dynamic_shared_bytes = 128 * sizeof(float)};
}

}  // namespace nnbench::test
