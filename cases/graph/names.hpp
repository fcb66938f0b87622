#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

namespace nnbench::graph {

/// Makes identifiers of a graph's names, which may be any text. They are safe in paths, expressions and
/// source code, and differ from each other in any letter case.
class Identifiers {
public:
    Identifiers() = default;
    Identifiers(std::initializer_list<std::string_view> reserved)
        : taken_(reserved.begin(), reserved.end()) {}

    /// "onnx::Conv_1" gives "onnx_Conv_1". `stem` goes in front of one that starts with no letter.
    std::string add(std::string_view name, std::string_view stem);
    void reserve(std::string_view name);

private:
    std::set<std::string, std::less<>> taken_;
};

}  // namespace nnbench::graph
