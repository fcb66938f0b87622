#pragma once

#include <algorithm>
#include <optional>

#include "harness/core/operation.hpp"

namespace nnbench {

/// For an operation with keys that most kernels have no use for, such as another way to hold a tensor. A
/// user's kernel that never reads one takes only its default.
class OptInKeys {
public:
    virtual ~OptInKeys() = default;

    [[nodiscard]] virtual bool is_opt_in(std::string_view key) const = 0;
};

/// Why a kernel that reads only `names` cannot take the case, if that is so.
inline std::optional<std::string> why_not_opted_in(const Case& problem, const auto& names) {
    const auto* operation = dynamic_cast<const OptInKeys*>(problem.operation);
    if (operation == nullptr) return std::nullopt;
    for (const auto [name, usual] : problem.operation->keys()) {
        if (operation->is_opt_in(name) && problem.parameters.find(name)->second != usual &&
            !std::ranges::contains(names, name))
            return "does not read the key " + std::string(name);
    }
    return std::nullopt;
}

}  // namespace nnbench
