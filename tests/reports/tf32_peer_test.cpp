#include <catch2/catch_test_macros.hpp>

#include "reports/ranking.hpp"
#include "tests/reports/samples.hpp"

namespace nnbench::test {
namespace {

Result in_f32(Result result, Precision promised) {
    result.problem.dtype = DType::f32;
    result.promise.accumulate = promised;
    return result;
}

TEST_CASE("a kernel meets the peer of its own promise, and an f32-accurate one the tf32 peer as well") {
    const ResultSet set = set_of({in_f32(timed("a", "hip.accurate", 400), Precision::f32),
                                  in_f32(timed("a", "hip.rounding", 100), Precision::tf32),
                                  in_f32(peer("a", "vendor", 1600), Precision::f32),
                                  in_f32(peer("a", "vendor-tf32", 200), Precision::tf32),
                                  // Here the accurate kernel is the fastest that keeps a tf32 promise.
                                  in_f32(timed("b", "hip.accurate", 100), Precision::f32),
                                  in_f32(timed("b", "hip.rounding", 400), Precision::tf32),
                                  in_f32(peer("b", "vendor-tf32", 800), Precision::tf32)});
    const std::vector<Ranking> rankings = rank_cases(set);
    const Standing& accurate = rankings.at(0).at(0);
    CHECK(accurate.best_peer->kernel == "vendor");
    CHECK(accurate.speedup == 4);
    CHECK(accurate.speedup_over_tf32 == 0.5);
    const Standing& rounding = rankings.at(0).at(2);
    CHECK(rounding.best_peer->kernel == "vendor-tf32");
    CHECK(rounding.speedup == 2);
    CHECK_FALSE(rounding.speedup_over_tf32);
    CHECK_FALSE(rankings.at(1).at(0).speedup);

    const std::vector<PeerScore> scores = score_against_peers(rankings);
    REQUIRE(scores.size() == 2);
    CHECK((scores[0].variant == "f32" && scores[0].cases == 1 && scores[0].best == 4));
    CHECK((scores[1].variant == "f32, tf32" && scores[1].worst == 2 && scores[1].best == 8));
}

}  // namespace
}  // namespace nnbench::test
