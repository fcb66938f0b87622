#pragma once

#include <expected>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/backends/hip/source.hpp"
#include "harness/io/code_cache.hpp"

namespace nnbench::hip {

struct CodeObject {
    std::string symbol;  ///< The entry point's name in the image.
    std::string image;
    std::string log;  ///< What the compiler said. The cache does not keep it.
};

/// The code, or the compiler's message.
using Compiled = std::expected<CodeObject, std::string>;

/// A platform's run-time compiler, set up for one device.
struct Toolchain {
    std::string identity;  ///< Changes whenever the compiler does.
    std::vector<std::string> options;
    int wave_size = 0;
    /// Called from several threads at once.
    std::function<Compiled(const Source&, std::span<const std::string> options)> compile;
    std::string obstacle;  ///< Why it cannot compile for this device. Empty if it can.
};

CacheKey cache_key(const Source& source, const Toolchain& toolchain);

/// Compiles each distinct program once, and keeps it in memory and on disk.
class Compiler {
public:
    Compiler(Toolchain toolchain, CodeCache cache)
        : toolchain_(std::move(toolchain)), cache_(std::move(cache)) {}

    /// On all cores. Errors are kept for `code` to throw.
    void precompile(std::span<const Launch* const> launches);

    /// Valid until the next call. Throws RequestError with the compiler's message.
    const CodeObject& code(const Launch& launch);

    /// The same for launches that have the same code.
    [[nodiscard]] std::string key(const Launch& launch) const;

private:
    [[nodiscard]] Compiled build(const Source& source) const;

    Toolchain toolchain_;
    CodeCache cache_;
    std::map<std::string, Compiled> recent_;
};

}  // namespace nnbench::hip
