#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/precision_order.hpp"
#include "harness/core/result.hpp"
#include "reports/roofline.hpp"

namespace nnbench {

/// A result's place among the others for its case and device. It points into the results that it was made
/// from.
struct Standing {
    const Result* result = nullptr;
    const DeviceRecord* device = nullptr;
    std::optional<Rates> rates;  ///< Absent if it has no time, or an impossible one.
    bool has_impossible_rate = false;
    /// Only results of one precision rank together.
    Promise precision;
    bool is_best = false;
    /// The fastest peer that is at least as precise, and its time over this one's.
    const Result* best_peer = nullptr;
    std::optional<double> speedup;
    /// For a result at f32 accuracy, the time of the fastest peer that promises only tf32 over its own.
    std::optional<double> speedup_over_tf32;

    /// Short warnings, such as "noisy".
    [[nodiscard]] std::vector<std::string> flags() const;
};

/// One case on one device: the most precise first and, within a precision, the fastest first.
/// Then come failures, and last what is unsupported.
using Ranking = std::vector<Standing>;

Ranking rank_case(std::span<const Result* const> results, const DeviceRecord& device, bool cold_cache);

/// The fastest result of our own, or of a peer, that is at least this precise.
const Standing* fastest(const Ranking& ranking, bool of_peers, const Promise& least);

/// By case, in order of first appearance, and within a case by device.
std::vector<Ranking> rank_cases(const ResultSet& set);

/// Throws RequestError if the set has no such device.
const DeviceRecord& device_named(const ResultSet& set, std::string_view name);

/// The best own kernel against the best peer, over the cases of one operation, dtype and layout.
struct PeerScore {
    const DeviceRecord* device = nullptr;
    std::string operation;
    std::string variant;  ///< "f16 last", "f32" where there is no layout, or "f32 last, tf32".
    std::size_t cases = 0;
    double geometric_mean = 0;
    double worst = 0;
    double best = 0;
};

/// Counts only kernels that promise f32 sums. Cases with a tf32 peer get a second score, in which both sides
/// may promise tf32.
std::vector<PeerScore> score_against_peers(std::span<const Ranking> rankings);

}  // namespace nnbench
