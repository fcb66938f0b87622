#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

namespace nnbench {

/// In any one unit.
struct CaseCost {
    double on_device = 0;
    double on_host = 0;
};

/// Deals a schedule's cases, by their indices, to the workers of one device. Each gets a run of neighbours,
/// which share programs. Other runs load the host and the device otherwise, so both stay busy.
class CaseQueue {
public:
    CaseQueue(std::span<const CaseCost> costs, int workers);

    /// The first `most` cases of this worker. One that has few left gets some of another's, if that pays.
    /// Empty means that it is finished.
    [[nodiscard]] std::vector<std::size_t> next_batch(int worker, std::size_t most);
    /// Removes the first of the cases that the worker expects, unless its cases have changed hands
    /// or grown since. Then it needs a new batch.
    [[nodiscard]] bool start_first(int worker, std::span<const std::size_t> expected);
    /// Finishes the worker and gives its cases to another. False if all others are finished.
    [[nodiscard]] bool hand_over(int worker);

private:
    struct Share {
        std::deque<std::size_t> cases;
        bool is_finished = false;
    };

    /// Evens a share that is nearly done with the longest, if that pays.
    bool take_over(Share& own);

    std::vector<Share> shares_;
};

}  // namespace nnbench
