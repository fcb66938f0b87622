#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// For a kernel's source, and for all its headers together.
inline constexpr Index max_source_bytes = Index{64} << 20;

struct Include {
    enum class Form {
        quoted,    ///< #include "name"
        angled,    ///< #include <name>
        computed,  ///< #include MACRO, __has_include and the like: only the compiler knows what they read.
        module,    ///< Slang's import, __include and implementing. The dots of a name become slashes.
    };

    Form form = Form::quoted;
    std::string name;

    bool operator==(const Include&) const = default;
};

/// Every file that a C++ or Slang source names outside its comments, in all branches of its conditions.
std::vector<Include> find_includes(std::string_view source);

}  // namespace nnbench
