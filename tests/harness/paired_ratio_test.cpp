#include "harness/timing/paired_ratio.hpp"

#include <vector>

#include <catch2/catch_test_macros.hpp>

namespace nnbench {
namespace {

/// The clock drifts by 10% meanwhile.
std::vector<TimedRound> drifting_rounds(double old_us, double new_us, int count) {
    std::vector<TimedRound> rounds;
    for (int round = 0; round < count; ++round) {
        const double drift = 1 + 0.1 * round / count;
        rounds.push_back({old_us * drift, new_us * drift * (round % 2 == 0 ? 1.001 : 0.999)});
    }
    return rounds;
}

TEST_CASE("paired rounds show 2% of a long kernel, and not the 50 ns between two copies of a short one") {
    CHECK(paired_ratio(drifting_rounds(10, 10.2, 30)).low > 1);
    const TimeRatio copies = paired_ratio(drifting_rounds(3.87, 3.92, 500));
    CHECK(copies.value > 1.01);
    CHECK(copies.low < 1);
    CHECK(are_enough_rounds(drifting_rounds(50, 51, 30)));
    CHECK_FALSE(are_enough_rounds(drifting_rounds(50, 51, 29)));
}

}  // namespace
}  // namespace nnbench
