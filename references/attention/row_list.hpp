#pragma once

#include <functional>
#include <vector>

#include "harness/core/reference.hpp"
#include "references/attention/shape.hpp"

namespace nnbench::attention {

struct Row {
    Index query = 0;
    Index start = 0;         ///< In `q`.
    Index position = 0;      ///< Among the checked rows, in the order of `o`.
    Index lse_position = 0;  ///< And in the order of `lse`.
};

/// The rows that a reference checks: every head of some tokens.
class RowList {
public:
    /// Tokens are counted over the whole batch.
    RowList(const Shape& shape, const std::vector<IndexRange>& tokens);

    [[nodiscard]] Index size() const { return tokens_ * shape_.heads; }
    [[nodiscard]] std::vector<IndexRange> o_ranges() const;
    [[nodiscard]] std::vector<IndexRange> lse_ranges() const;

    /// Calls `work` on all cores, for blocks of up to `most` rows of one key head, by ascending query.
    void for_each_block(Index most,
                        const std::function<void(Index key_head, const std::vector<Row>&)>& work) const;

private:
    /// One element of the batch.
    struct Sequence {
        Index number = 0;
        Index tokens_before = 0;
        Index tokens = 0;
        std::vector<IndexRange> queries;
    };

    [[nodiscard]] Row row_at(const Sequence& sequence, Index token, Index head) const;

    Shape shape_;
    std::vector<Sequence> sequences_;
    Index tokens_ = 0;
};

}  // namespace nnbench::attention
