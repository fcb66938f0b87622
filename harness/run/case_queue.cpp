#include "harness/run/case_queue.hpp"

#include <algorithm>
#include <numeric>

namespace nnbench {
namespace {

/// A worker has most likely computed the references of fewer.
constexpr std::ptrdiff_t fewest_cases_to_split = 4;

}  // namespace

CaseQueue::CaseQueue(std::span<const std::size_t> costs, int workers) : shares_(workers) {
    const std::size_t total = std::accumulate(costs.begin(), costs.end(), std::size_t{1});
    for (std::size_t index = 0, before = 0; index < costs.size(); before += costs[index++])
        shares_[(before + costs[index] / 2) * shares_.size() / total].cases.push_back(index);
    // The suites end on optimizers, which are mostly the host's work, and would leave the device idle.
    if (workers > 1) std::ranges::reverse(shares_.back().cases);
}

std::vector<std::size_t> CaseQueue::next_batch(int worker, std::size_t most) {
    Share& own = shares_[worker];
    auto& longest =
        std::ranges::max_element(shares_, {}, [](const Share& share) { return share.cases.size(); })->cases;
    if (own.cases.empty() && std::ssize(longest) >= fewest_cases_to_split) {
        const auto middle = longest.end() - std::ssize(longest) / 2;
        own.cases.assign(middle, longest.end());
        longest.erase(middle, longest.end());
    }
    own.is_finished = own.cases.empty();
    return {own.cases.begin(),
            own.cases.begin() + static_cast<std::ptrdiff_t>(std::min(most, own.cases.size()))};
}

bool CaseQueue::start_first(int worker, std::span<const std::size_t> expected) {
    auto& cases = shares_[worker].cases;
    if (std::ranges::mismatch(expected, cases).in1 != expected.end()) return false;
    cases.pop_front();
    return true;
}

bool CaseQueue::hand_over(int worker) {
    Share& own = shares_[worker];
    const auto heir = std::ranges::find_if(
        shares_, [&](const Share& share) { return &share != &own && !share.is_finished; });
    if (heir == shares_.end()) return false;
    heir->cases.insert(heir->cases.end(), own.cases.begin(), own.cases.end());
    own = {.is_finished = true};
    return true;
}

}  // namespace nnbench
