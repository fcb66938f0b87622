#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "harness/user/manifest_file.hpp"

namespace mu {
class Parser;
}

namespace nnbench {

bool is_identifier(std::string_view text);

/// With the manifests' functions and operators, and no names yet.
std::unique_ptr<mu::Parser> make_expression_parser();

/// Evaluates a manifest's expressions for one case, in f64. Errors are RequestErrors with the origin.
class Scope {
public:
    using Values = std::map<std::string, double, std::less<>>;

    Scope(Values values, std::string case_id);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
    [[nodiscard]] double real(const Setting& expression) const;
    /// A whole number from `minimum` to 2^53, past which f64 would have lost digits.
    [[nodiscard]] Index whole(const Setting& expression, Index minimum) const;

    /// "my.toml:12: grid: 'rows / 4' is 2.5 for CASE, " and then `complaint`.
    [[noreturn]] void refuse_value(const Setting& expression, double value, std::string_view complaint) const;

    static constexpr Index max_whole = Index{1} << 53;

private:
    Values values_;
    std::string case_id_;
    std::unique_ptr<mu::Parser> parser_;
};

}  // namespace nnbench
