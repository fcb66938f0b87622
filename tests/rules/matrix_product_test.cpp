#include "references/matrix_product.hpp"

#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "harness/core/random.hpp"

namespace nnbench {
namespace {

TEST_CASE("a matrix product is right for ragged sizes, either order of both factors, and old sums") {
    Random random(Noise(1));
    for (int trial = 0; trial < 200; ++trial) {
        const Index rows = 1 + trial % 70;
        const Index columns = random.integer(1, 15);
        const Index terms = trial % 5 == 0 ? random.integer(127, 260) : random.integer(0, 9);
        const auto integers = [&](Index count) {
            std::vector<double> values(count);
            for (double& value : values) value = static_cast<double>(random.integer(-99, 99));
            return values;
        };
        const auto view = [&](const std::vector<double>& values, Index height, Index width) {
            return random.integer(0, 1) == 0 ? StridedMatrix{values.data(), height, width, 1, height}
                                             : StridedMatrix{values.data(), height, width, width, 1};
        };
        const std::vector<double> left_values = integers(rows * terms);
        const std::vector<double> right_values = integers(terms * columns);
        const StridedMatrix left = view(left_values, rows, terms);
        const StridedMatrix right = view(right_values, terms, columns);
        const OldSums old_sums = random.integer(0, 1) == 0 ? OldSums::replaced : OldSums::added_to;

        // With room after the end, which must stay as it is.
        std::vector<double> sums = integers(rows * columns + 32);
        std::vector<double> expected = sums;
        for (Index at = 0; at < rows * columns; ++at) {
            if (old_sums == OldSums::replaced) expected[at] = 0;
            for (Index term = 0; term < terms; ++term) {
                expected[at] += left.data[at % rows * left.row_step + term * left.column_step] *
                                right.data[term * right.row_step + at / rows * right.column_step];
            }
        }
        multiply_matrices(left, right, sums.data(), old_sums);
        CAPTURE(rows, columns, terms);
        REQUIRE(sums == expected);
    }
}

}  // namespace
}  // namespace nnbench
