#include "harness/run/label.hpp"

#include <array>

#include <reproc++/run.hpp>

#include "harness/core/names.hpp"

namespace nnbench {

std::string current_commit() {
    reproc::options options;
    options.redirect.err.type = reproc::redirect::discard;
    std::string output;
    const auto [status, error] =
        reproc::run(std::array<std::string, 4>{"git", "rev-parse", "--verify", "HEAD"}, options,
                    reproc::sink::string(output), reproc::sink::null);
    return error || status != 0 ? "" : std::string(trim(output));
}

}  // namespace nnbench
