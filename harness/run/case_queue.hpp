#pragma once

#include <cstddef>
#include <vector>

namespace nnbench {

/// Hands out a schedule's cases, by their indices, to the workers of one device. All workers but the last
/// take them in turn from the front. The last starts at the end: neighbouring cases load the host alike, and
/// a run of heavy ones would otherwise leave the device idle.
class CaseQueue {
public:
    CaseQueue(std::size_t cases, int workers) : is_claimed_(cases), workers_(workers) {}

    /// Up to `most` cases that this worker should prepare for, in order. Empty once all are claimed.
    [[nodiscard]] std::vector<std::size_t> next_batch(int worker, std::size_t most) const;
    /// False if another worker got there first.
    [[nodiscard]] bool claim(std::size_t index);

private:
    std::vector<bool> is_claimed_;
    int workers_;
};

}  // namespace nnbench
