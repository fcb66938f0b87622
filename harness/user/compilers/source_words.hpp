#pragma once

#include <set>
#include <string>
#include <string_view>

namespace nnbench {

/// How C++ sources use their names, outside comments and strings. A macro from the manifest must not replace
/// a name that a source declares, and must be there if the source tests for it.
struct SourceWords {
    using Names = std::set<std::string, std::less<>>;

    Names mentioned;
    Names declared;              ///< As in `typename T>`, `int T,` or `using T =`.
    Names tested;                ///< By `#if` or its kin.
    bool has_host_code = false;  ///< A launch or a `main`.

    void add(std::string_view source);
};

}  // namespace nnbench
