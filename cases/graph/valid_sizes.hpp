#pragma once

#include <mutex>

#include "cases/graph/signature.hpp"

namespace nnbench::graph {

struct Work {
    double elements = 0;  ///< Of the largest tensor or node.
    double flops = 0;
};

/// The sizes that a graph takes. A filter sets a least size and a reshape a multiple, but no node says so,
/// and they are found by trial. Several threads may use it at a time.
class ValidSizes {
public:
    /// Throws RequestError if it finds none.
    explicit ValidSizes(const Signature& signature);

    /// Absent for sizes that the graph does not take.
    [[nodiscard]] std::optional<Work> work(const Sizes& sizes) const;

    /// The metadata's defaults, and any valid values of the other keys.
    [[nodiscard]] const Sizes& example() const { return example_; }
    [[nodiscard]] const Sizes& smallest() const { return smallest_; }
    /// The least value from `size` on that the key may have, or its only one. The other keys may rule it out.
    [[nodiscard]] Index at_least(std::size_t key, Index size) const;

private:
    void find_example();
    [[nodiscard]] bool takes(Sizes sizes, std::size_t key, Index size) const;
    [[nodiscard]] Index find_step(std::size_t key) const;

    const Signature& signature_;
    Sizes example_;
    Sizes smallest_;
    Sizes steps_;  ///< 0 for a key with one value.
    mutable std::mutex mutex_;
    mutable std::map<Sizes, std::optional<Work>> known_;
};

}  // namespace nnbench::graph
