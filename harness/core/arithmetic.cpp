#include "harness/core/arithmetic.hpp"

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench {

Index checked_product(std::span<const Index> factors) {
    Index product = 1;
    for (const Index factor : factors) {
        if (__builtin_mul_overflow(product, factor, &product) || product > max_index) {
            throw RequestError(
                fmt::format("the size {} overflows the limit of 2^48", fmt::join(factors, " x ")));
        }
    }
    return product;
}

}  // namespace nnbench
