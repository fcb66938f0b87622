#pragma once

#include <expected>
#include <functional>
#include <future>
#include <map>
#include <mutex>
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

/// Compiles each distinct program once, and keeps it in memory and on disk. Several threads may use it at a
/// time.
class Compiler {
public:
    Compiler(Toolchain toolchain, CodeCache cache)
        : toolchain_(std::move(toolchain)), cache_(std::move(cache)) {}

    /// On all cores. Errors are kept for `code` to throw.
    void precompile(std::span<const Launch* const> launches);

    /// Throws RequestError with the compiler's message.
    CodeObject code(const Launch& launch);

    /// The same for launches that have the same code.
    [[nodiscard]] std::string key(const Launch& launch);

private:
    [[nodiscard]] Compiled build(const Launch& launch) const;
    /// The first thread that waits for it compiles it.
    std::shared_future<Compiled> compilation(const Launch& launch);

    Toolchain toolchain_;
    CodeCache cache_;
    std::mutex mutex_;
    /// By the kinds of a launch's arguments too. To make a key, all of the headers must be read.
    std::map<Program, std::map<std::string, std::string>> keys_;
    std::map<std::string, std::shared_future<Compiled>> recent_;
};

}  // namespace nnbench::hip
