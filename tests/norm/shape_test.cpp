#include "references/norm/shape.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace nnbench::test {

TEST_CASE("runs give each element its group, wherever they start and end") {
    const norm::Shape shape{.samples = 3,
                            .channels = 6,
                            .spatial = GENERATE(1, 4),
                            .groups = GENERATE(1, 2, 6),
                            .channels_last = GENERATE(false, true)};
    const Index end = shape.elements() - 1;
    for (Index begin = 0; begin < end; ++begin) {
        std::vector<Index> expected;
        for (Index index = begin; index < end; ++index)
            expected.push_back(norm::Cursor(shape, index).group());
        std::vector<Index> found;
        norm::for_each_run(shape, begin, end, [&](Index group, Index first, Index size) {
            REQUIRE(first == begin + std::ssize(found));
            found.insert(found.end(), size, group);
        });
        REQUIRE(found == expected);
    }
}

}  // namespace nnbench::test
