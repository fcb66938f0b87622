#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// An operation's keys and their values, as text: {"size": "8x28x28", "pad": "1"}.
using Parameters = std::map<std::string, std::string, std::less<>>;

/// Reads parameters, and rewrites each value in its one canonical spelling, so that "1E-3" and "0.001"
/// are the same case. Every method throws RequestError that names the key, the value and what is allowed.
class ParameterReader {
public:
    explicit ParameterReader(Parameters& parameters) : parameters_(parameters) {}

    Index integer(std::string_view key, Index minimum = 1, Index maximum = max_index);
    double real(std::string_view key, double minimum, double maximum);

    /// The value's position among `names`.
    std::size_t choice(std::string_view key, std::span<const std::string_view> names);

    /// The parts of a value such as "8x28x28", unparsed. Put the canonical form back with `rewrite`.
    [[nodiscard]] std::vector<std::string> axes(std::string_view key) const;
    void rewrite(std::string_view key, std::string canonical);

private:
    Parameters& parameters_;
};

/// For the parts of a compound value; `key` is for the message.
Index parse_integer(std::string_view key, std::string_view text, Index minimum = 1,
                    Index maximum = max_index);

}  // namespace nnbench
