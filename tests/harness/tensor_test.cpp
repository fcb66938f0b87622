#include "harness/core/tensor.hpp"

#include <algorithm>
#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace nnbench::test {

TEST_CASE("a tensor stores many values as it sets each") {
    // Ties, a subnormal, a value that rounds twice, overflows, and a tail that fills no vector.
    const std::vector<double> values{
        1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, -0.0, 0x1.8p-24, 1 + 0x1p-11 + 0x1p-40,
        65520,       1e300,       NAN,        -0.1, 3};
    const TensorSpec spec{.dtype = GENERATE(DType::f16, DType::bf16, DType::f32), .shape = {12}};
    HostTensor stored(spec);
    HostTensor set(spec);
    stored.set(0, 7);
    set.set(0, 7);
    stored.store(1, values);
    for (Index i = 0; i < std::ssize(values); ++i) set.set(1 + i, values[i]);
    CHECK(std::ranges::equal(stored.bytes(), set.bytes()));
}

TEST_CASE("a tensor loads runs that lie apart, the last of them cut short") {
    HostTensor tensor({.dtype = GENERATE(DType::f16, DType::bf16, DType::f32, DType::i32), .shape = {23}});
    tensor.generate([](Index index) { return index; });
    std::vector<double> values(12);
    tensor.load_runs(1, 5, 10, values);
    CHECK(values == std::vector<double>{1, 2, 3, 4, 5, 11, 12, 13, 14, 15, 21, 22});
}

}  // namespace nnbench::test
