#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

inline constexpr Index max_source_bytes = Index{64} << 20;

struct CompiledSpirv {
    std::string code;
    std::vector<std::filesystem::path> sources;  ///< Every file that the compiler read.
};

/// One compilation's place in the disk cache. An entry counts only while it is whole and each of its
/// sources has the same contents. A cache that cannot be read or written only costs time.
class SpirvCache {
public:
    /// The entry is named after the command and the contents of `inputs`.
    SpirvCache(std::string_view command, const std::vector<std::filesystem::path>& inputs);

    [[nodiscard]] std::optional<std::string> load() const;
    void store(const CompiledSpirv& compiled) const;

private:
    std::filesystem::path path_;
};

}  // namespace nnbench
