#include "harness/core/copy.hpp"

#include <algorithm>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "harness/core/random.hpp"

namespace nnbench {

TEST_CASE("a copy on all cores writes its bytes and no others, at any alignment") {
    // The last pieces of the large ones are shorter than a vector, and just longer.
    const Index bytes = GENERATE(Index{0}, Index{1000}, 9 * byte_grain + 3, 9 * byte_grain + 21);
    const Index offset = GENERATE(0, 1, 15);
    std::vector<std::byte> from(bytes + 2);
    for (Index at = 0; std::byte& byte : from) byte = static_cast<std::byte>(Noise(1).bits(at++) | 1);
    std::vector<std::byte> to(offset + bytes + 32);
    std::vector<std::byte> wanted = to;
    std::copy_n(&from[1], bytes, &wanted[offset]);
    copy_on_all_cores(&to[offset], &from[1], bytes);
    CHECK(std::ranges::equal(to, wanted));
}

}  // namespace nnbench
