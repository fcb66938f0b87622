#include "reports/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "reports/timing_method.hpp"

namespace nnbench {
namespace {

constexpr Promise full_precision;
constexpr Promise tf32_precision{.accumulate = Precision::tf32};

Promise ranked_precision(const Result& result) {
    const CaseRecord& problem = result.problem;
    // A tensor with a dtype of its own may be wider than the case's.
    return effective_precision(result.promise, problem.form.empty() ? problem.dtype : DType::f32,
                               problem.is_matrix_work);
}

/// A precision comes before those that it is as precise as.
auto order_of(const Standing& standing) {
    const Verdict verdict = standing.result->verdict;
    const Promise precision = verdict == Verdict::pass ? standing.precision : full_precision;
    const auto coarseness = [](const NumberFormat& format) {
        return std::pair(format.step(), -format.largest);
    };
    const PromisedFormats formats = formats_of(precision, DType::f32);
    return std::tuple(verdict, coarseness(formats.accumulator), coarseness(formats.factors),
                      coarseness(formats.intermediates), precision, !standing.rates,
                      standing.rates ? standing.rates->time_us : 0);
}

std::string variant_of(const CaseRecord& problem) {
    const std::string_view space = problem.layout == Layout::none ? "" : " ";
    return fmt::format("{}{}{}{}", to_string(problem.dtype), problem.form, space, to_string(problem.layout));
}

const Standing* tf32_peer(const Ranking& ranking) {
    const auto found = std::ranges::find_if(ranking, [](const Standing& each) {
        return each.rates && each.result->is_peer && each.precision == tf32_precision;
    });
    return found == ranking.end() ? nullptr : &*found;
}

double speedup_of(const Standing& standing, const Standing& peer) {
    return peer.rates->time_us / standing.rates->time_us;
}

}  // namespace

std::vector<std::string> Standing::flags() const {
    std::vector<std::string> flags;
    if (has_impossible_rate) flags.emplace_back("impossible rate");
    if (result->allowed && result->verdict != Verdict::unsupported) flags.emplace_back("allowed");
    if (result->timing && result->timing->noisy) flags.emplace_back("noisy");
    if (result->timing && result->timing_method != TimingMethod::queued)
        flags.emplace_back(to_string(result->timing_method));
    if (result->profile && result->profile->clock && !result->profile->clock->throttled_by.empty())
        flags.emplace_back("throttled");
    if (result->sampled) flags.emplace_back("sampled");
    if (result->timed_outside) flags.emplace_back("timed outside");
    if (rates && !result->promise.algorithm.is_direct()) flags.emplace_back("effective FLOPs");
    return flags;
}

Ranking rank_case(std::span<const Result* const> results, const DeviceRecord& device, bool cold_cache) {
    Ranking ranking;
    for (const Result* result : results) {
        const bool is_impossible = has_impossible_rate(*result, device, cold_cache);
        ranking.push_back({.result = result,
                           .device = &device,
                           .rates = is_impossible ? std::nullopt : rates_of(*result, device),
                           .has_impossible_rate = is_impossible,
                           .precision = ranked_precision(*result)});
    }
    std::ranges::stable_sort(ranking, {}, order_of);

    const Standing* rounding_peer = tf32_peer(ranking);
    const Standing* peer = nullptr;
    std::optional<Promise> precision;
    for (Standing& standing : ranking) {
        if (!standing.rates) continue;
        standing.is_best = std::exchange(precision, standing.precision) != standing.precision;
        if (standing.is_best) peer = fastest(ranking, true, standing.precision);
        if (rounding_peer != nullptr && standing.precision == full_precision)
            standing.speedup_over_tf32 = speedup_of(standing, *rounding_peer);
        if (peer == nullptr) continue;
        standing.best_peer = peer->result;
        standing.speedup = speedup_of(standing, *peer);
    }
    return ranking;
}

const DeviceRecord& device_named(const ResultSet& set, std::string_view name) {
    const auto found = std::ranges::find(set.devices, name, &DeviceRecord::name);
    if (found == set.devices.end())
        throw RequestError(fmt::format("the results describe no device \"{}\"", name));
    return *found;
}

const Standing* fastest(const Ranking& ranking, bool of_peers, const Promise& least) {
    const Standing* found = nullptr;
    for (const Standing& each : ranking) {
        if (each.rates && each.result->is_peer == of_peers && is_as_precise(each.precision, least) &&
            (found == nullptr || each.rates->time_us < found->rates->time_us))
            found = &each;
    }
    return found;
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
        const auto add = [&](const Promise& least, const char* suffix) {
            const Standing* own = fastest(ranking, false, least);
            const Standing* peer = fastest(ranking, true, least);
            if (own == nullptr || peer == nullptr) return;
            const CaseRecord& problem = own->result->problem;
            groups[{own->device, problem.operation, variant_of(problem) + suffix}].push_back(
                speedup_of(*own, *peer));
        };
        add(full_precision, "");
        if (tf32_peer(ranking) != nullptr) add(tf32_precision, ", tf32");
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
