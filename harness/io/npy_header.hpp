#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// What version 1.0 can hold. NumPy itself refuses more than 10,000.
inline constexpr std::size_t max_npy_header_bytes = 1 << 16;

struct NpyHeader {
    std::string type;  ///< NumPy's descr: "<f4".
    bool is_fortran_order = false;
    std::vector<Index> shape;
};

/// All that comes before the data in a file of version 1.0, in C order.
std::string format_npy_header(std::string_view type, std::span<const Index> shape);

/// Removes the header of versions 1 to 3 from the front of `bytes`. Throws RequestError with the cause.
NpyHeader take_npy_header(std::string_view& bytes);

}  // namespace nnbench
