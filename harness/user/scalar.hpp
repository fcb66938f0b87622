#pragma once

#include <string_view>

#include "harness/core/error.hpp"
#include "harness/core/plan.hpp"
#include "harness/user/expression.hpp"

namespace nnbench {

enum class NumberKind { unsigned_integer, signed_integer, real };

struct ScalarType {
    NumberKind kind = NumberKind::unsigned_integer;
    Index bits = 32;

    /// As a manifest marks it: "u32".
    [[nodiscard]] std::string name() const;
};

/// An item of `scalars` or `constants`: "rows", "f32:eps".
struct Scalar {
    ScalarType type;
    Setting expression;
};

/// Whether it starts with a word and a colon, as a marked scalar does.
bool has_type_mark(std::string_view text);
Scalar parse_scalar(const Setting& item);

/// A value that is too large for its integer type, which for a huge case is no fault of the manifest.
class ScalarOverflow : public RequestError {
public:
    using RequestError::RequestError;
};

/// The value in an Argument of the right size.
Argument evaluate_scalar(const Scalar& scalar, const Scope& scope);

/// What `evaluate_scalar` gave, as it lies in memory.
std::string bytes_of_scalar(const Argument& value);

}  // namespace nnbench
