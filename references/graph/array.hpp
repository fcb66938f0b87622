#pragma once

#include <vector>

#include "harness/core/arithmetic.hpp"
#include "harness/core/host_array.hpp"

namespace nnbench::graph {

using Shape = std::vector<Index>;
/// A tensor's elements, dense and with the last axis fastest. Integers and truth values are doubles too.
using Array = HostArray<double>;

/// The element types that a graph may use. `real` is ONNX's `float`, which stands for the case's dtype.
enum class Element { real, f16, bf16, f64, i32, i64, boolean };

constexpr bool is_floating(Element element) {
    return element == Element::real || element == Element::f16 || element == Element::bf16 ||
           element == Element::f64;
}

}  // namespace nnbench::graph
