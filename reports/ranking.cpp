#include "reports/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {
namespace {

Precision ranked_precision(const Result& result) {
    // Rounding to tf32 leaves f16 factors as they are.
    const bool is_lossless =
        result.promise.accumulate == Precision::tf32 && result.problem.dtype == DType::f16;
    return is_lossless ? Precision::f32 : result.promise.accumulate;
}

auto order_of(const Standing& standing) {
    const Verdict verdict = standing.result->verdict;
    return std::tuple(verdict, verdict == Verdict::pass ? -std::to_underlying(standing.precision) : 0,
                      !standing.rates, standing.rates ? standing.rates->time_us : 0);
}

std::string variant_of(const CaseRecord& problem) {
    const std::string_view space = problem.layout == Layout::none ? "" : " ";
    return fmt::format("{}{}{}", to_string(problem.dtype), space, to_string(problem.layout));
}

}  // namespace

std::vector<std::string> Standing::flags() const {
    std::vector<std::string> flags;
    if (rates && rates->is_unreachable) flags.emplace_back("impossible rate");
    if (rates && result->timing->noisy) flags.emplace_back("noisy");
    if (result->sampled) flags.emplace_back("sampled");
    if (result->timed_outside) flags.emplace_back("timed outside");
    if (rates && result->promise.algorithm != Algorithm::direct) flags.emplace_back("effective FLOPs");
    return flags;
}

Ranking rank_case(std::span<const Result* const> results, const DeviceRecord& device, bool cold_cache) {
    Ranking ranking;
    for (const Result* result : results) {
        ranking.push_back({.result = result,
                           .device = &device,
                           .rates = rates_of(*result, device, cold_cache),
                           .precision = ranked_precision(*result)});
    }
    std::ranges::stable_sort(ranking, {}, order_of);

    const Standing* peer = nullptr;
    std::optional<Precision> precision;
    for (Standing& standing : ranking) {
        if (!standing.rates) continue;
        standing.is_best = std::exchange(precision, standing.precision) != standing.precision;
        if (standing.is_best) {
            for (const Standing& other : ranking) {
                if (other.rates && other.result->is_peer && other.precision == precision &&
                    (peer == nullptr || other.rates->time_us < peer->rates->time_us))
                    peer = &other;
            }
        }
        if (peer == nullptr) continue;
        standing.best_peer = peer->result;
        standing.speedup = peer->rates->time_us / standing.rates->time_us;
    }
    return ranking;
}

const DeviceRecord& device_named(const ResultSet& set, std::string_view name) {
    const auto found = std::ranges::find(set.devices, name, &DeviceRecord::name);
    if (found == set.devices.end())
        throw RequestError(fmt::format("the results describe no device \"{}\"", name));
    return *found;
}

std::vector<Ranking> rank_cases(const ResultSet& set) {
    std::map<std::string_view, std::size_t> positions;
    std::map<std::pair<std::size_t, const DeviceRecord*>, std::vector<const Result*>> groups;
    for (const Result& result : set.results) {
        const std::size_t position = positions.emplace(result.problem.id, positions.size()).first->second;
        groups[{position, &device_named(set, result.device)}].push_back(&result);
    }
    std::vector<Ranking> rankings;
    rankings.reserve(groups.size());
    for (const auto& [key, results] : groups)
        rankings.push_back(rank_case(results, *key.second, set.method.cold_cache));
    return rankings;
}

std::vector<PeerScore> score_against_peers(std::span<const Ranking> rankings) {
    std::map<std::tuple<const DeviceRecord*, std::string, std::string>, std::vector<double>> groups;
    for (const Ranking& ranking : rankings) {
        const auto own = std::ranges::find_if(ranking, [](const Standing& standing) {
            return standing.speedup && !standing.result->is_peer && standing.precision == Precision::f32;
        });
        if (own == ranking.end()) continue;
        const CaseRecord& problem = own->result->problem;
        groups[{own->device, problem.operation, variant_of(problem)}].push_back(*own->speedup);
    }
    std::vector<PeerScore> scores;
    for (const auto& [key, speedups] : groups) {
        double logarithms = 0;
        for (const double speedup : speedups) logarithms += std::log(speedup);
        const auto& [device, operation, variant] = key;
        scores.push_back({.device = device,
                          .operation = operation,
                          .variant = variant,
                          .cases = speedups.size(),
                          .geometric_mean = std::exp(logarithms / static_cast<double>(speedups.size())),
                          .worst = std::ranges::min(speedups),
                          .best = std::ranges::max(speedups)});
    }
    return scores;
}

}  // namespace nnbench
