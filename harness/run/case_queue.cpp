#include "harness/run/case_queue.hpp"

#include <algorithm>

namespace nnbench {

std::vector<std::size_t> CaseQueue::next_batch(int worker, std::size_t most) const {
    std::vector<std::size_t> batch;
    const auto add = [&](std::size_t index) {
        if (!is_claimed_[index] && batch.size() < most) batch.push_back(index);
    };
    const int from_front = std::max(workers_ - 1, 1);
    if (worker < from_front) {
        for (std::size_t index = worker; index < is_claimed_.size(); index += from_front) add(index);
    }
    if (!batch.empty()) return batch;
    // A worker whose own are done helps the others, from the end that they reach last.
    for (std::size_t index = is_claimed_.size(); index > 0; --index) add(index - 1);
    return batch;
}

bool CaseQueue::claim(std::size_t index) {
    if (is_claimed_[index]) return false;
    is_claimed_[index] = true;
    return true;
}

}  // namespace nnbench
