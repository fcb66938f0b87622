#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"
#include "harness/core/format.hpp"

namespace nnbench {

/// What compiled code tells of a parameter's type, or what an argument is.
struct ParameterType {
    std::optional<Index> bytes;
    std::optional<bool> is_real;
    std::optional<bool> is_pointer;
    std::string pointee;  ///< As C++ names it, without `const`.

    [[nodiscard]] bool points_to_other_real_than(DType dtype) const;
    [[nodiscard]] bool agrees_with(const ParameterType& other) const;
    /// "a pointer", "a floating-point number of 4 bytes"
    [[nodiscard]] std::string description() const;
};

/// "ns::step<float>"
std::string name_of_symbol(const std::string& symbol);

/// Nothing for a C symbol, which does not tell them.
std::optional<std::vector<ParameterType>> parameters_of_symbol(const std::string& symbol);

/// The position of the function that `entry` names: by its symbol, or as C++ spells it, with or without
/// template arguments. Throws RequestError with the choices.
std::size_t find_symbol(std::span<const std::string> symbols, std::string_view entry);

/// The position of the function that is the template argument of `nnbench_marker`. Throws RequestError.
std::size_t find_marked_symbol(std::span<const std::string> symbols);

}  // namespace nnbench
