#include "reports/journal.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "reports/results_json.hpp"

namespace nnbench {
namespace {

/// Rewriting results.json takes at most one part in this many of the run's time.
constexpr int rewrite_spacing = 50;

std::string devices_of(const ResultSet& set) {
    return to_json(ResultSet{.devices = set.devices});
}

}  // namespace

void Journal::record(const ResultSet& so_far) {
    if (devices_.empty()) {
        for (const auto name : results_file::reports) remove_results_file(folder_, name);
        remove_results_file(folder_, results_file::journal);
    }
    const bool can_append = only_grew(so_far);
    // Also before a rewrite, which is long enough for a kill to land in.
    if (can_append) append(so_far);
    if (!can_append || Clock::now() >= next_rewrite_) rewrite(so_far);
    count_ = so_far.results.size();
    if (count_ > 0) last_ = to_json(so_far.results.back());
}

bool Journal::only_grew(const ResultSet& so_far) const {
    return so_far.results.size() > count_ && devices_of(so_far) == devices_ &&
           (count_ == 0 || to_json(so_far.results[count_ - 1]) == last_);
}

void Journal::append(const ResultSet& so_far) const {
    const auto path = folder_ / results_file::journal;
    std::ofstream file(path, std::ios::binary | std::ios::app);
    for (std::size_t position = count_; position < so_far.results.size(); ++position)
        file << fmt::format("{} {}\n", position, to_json(so_far.results[position]));
    file.close();
    if (!file) throw RequestError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

void Journal::rewrite(ResultSet so_far) {
    const auto start = Clock::now();
    so_far.complete = false;
    write_file(folder_ / results_file::json, to_json(so_far));
    remove_results_file(folder_, results_file::journal);
    devices_ = devices_of(so_far);
    next_rewrite_ = start + (Clock::now() - start) * rewrite_spacing;
}

}  // namespace nnbench
