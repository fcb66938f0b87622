#include "harness/run/case_queue.hpp"

#include <algorithm>

namespace nnbench {
namespace {

/// A worker has most likely computed the references of fewer.
constexpr std::ptrdiff_t fewest_cases_to_split = 4;
/// A worker takes cases over while it still has so many, so that it can prepare them meanwhile.
constexpr std::ptrdiff_t most_cases_of_a_taker = 2;

/// Cases that are mostly the host's work would leave the device idle if they came first or last. So they
/// follow a third of the others, during which their references are computed.
void move_host_work_inside(std::deque<std::size_t>& cases, std::span<const CaseCost> costs) {
    const auto others = std::ranges::stable_partition(
        cases, [&](std::size_t index) { return costs[index].on_host > costs[index].on_device; });
    std::rotate(cases.begin(), others.begin(), others.begin() + std::ssize(others) / 3);
}

}  // namespace

CaseQueue::CaseQueue(std::span<const CaseCost> costs, int workers) : shares_(workers) {
    double total = 1;
    for (const CaseCost& cost : costs) total += cost.on_device + cost.on_host;
    double before = 0;
    for (std::size_t index = 0; index < costs.size(); ++index) {
        const double own = costs[index].on_device + costs[index].on_host;
        shares_[static_cast<std::size_t>((before + own / 2) * workers / total)].cases.push_back(index);
        before += own;
    }
    if (workers == 1) return;
    for (Share& share : shares_) move_host_work_inside(share.cases, costs);
}

bool CaseQueue::take_over(Share& own) {
    auto& longest =
        std::ranges::max_element(shares_, {}, [](const Share& share) { return share.cases.size(); })->cases;
    const std::ptrdiff_t lead = std::ssize(longest) - std::ssize(own.cases);
    if (std::ssize(own.cases) > most_cases_of_a_taker || lead < fewest_cases_to_split) return false;
    const auto middle = longest.end() - lead / 2;
    own.cases.insert(own.cases.end(), middle, longest.end());
    longest.erase(middle, longest.end());
    return true;
}

std::vector<std::size_t> CaseQueue::next_batch(int worker, std::size_t most) {
    Share& own = shares_[worker];
    take_over(own);
    own.is_finished = own.cases.empty();
    return {own.cases.begin(),
            own.cases.begin() + static_cast<std::ptrdiff_t>(std::min(most, own.cases.size()))};
}

bool CaseQueue::start_first(int worker, std::span<const std::size_t> expected) {
    auto& cases = shares_[worker].cases;
    if (std::ranges::mismatch(expected, cases).in1 != expected.end() || take_over(shares_[worker]))
        return false;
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
