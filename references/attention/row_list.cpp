#include "references/attention/row_list.hpp"

#include "harness/core/parallel.hpp"

namespace nnbench::attention {
namespace {

void append_range(std::vector<IndexRange>& ranges, Index begin, Index end) {
    if (ranges.empty() || ranges.back().end != begin) ranges.push_back({begin, end});
    ranges.back().end = end;
}

}  // namespace

RowList::RowList(const Shape& shape, const std::vector<IndexRange>& tokens) : shape_(shape) {
    for (const IndexRange& range : tokens) {
        for (Index token = range.begin; token < range.end;) {
            const Index number = token / shape.queries;
            const Index query = token % shape.queries;
            const Index count = std::min(range.end - token, shape.queries - query);
            if (sequences_.empty() || sequences_.back().number != number)
                sequences_.push_back({.number = number, .tokens_before = tokens_});
            sequences_.back().queries.push_back({query, query + count});
            sequences_.back().tokens += count;
            tokens_ += count;
            token += count;
        }
    }
}

std::vector<IndexRange> RowList::o_ranges() const {
    const Index token_size = shape_.heads * shape_.dim;
    std::vector<IndexRange> ranges;
    for (const Sequence& sequence : sequences_) {
        const Index first = sequence.number * shape_.queries;
        for (const auto [begin, end] : sequence.queries)
            append_range(ranges, (first + begin) * token_size, (first + end) * token_size);
    }
    return ranges;
}

std::vector<IndexRange> RowList::lse_ranges() const {
    std::vector<IndexRange> ranges;
    for (const Sequence& sequence : sequences_) {
        for (Index head = 0; head < shape_.heads; ++head) {
            const Index first = (sequence.number * shape_.heads + head) * shape_.queries;
            for (const auto [begin, end] : sequence.queries) append_range(ranges, first + begin, first + end);
        }
    }
    return ranges;
}

Row RowList::row_at(const Sequence& sequence, Index token, Index head) const {
    Index skipped = 0;
    auto range = sequence.queries.begin();
    for (; skipped + range->size() <= token; ++range) skipped += range->size();
    const Index query = range->begin + token - skipped;
    return {.query = query,
            .start = ((sequence.number * shape_.queries + query) * shape_.heads + head) * shape_.dim,
            .position = (sequence.tokens_before + token) * shape_.heads + head,
            .lse_position = sequence.tokens_before * shape_.heads + head * sequence.tokens + token};
}

void RowList::for_each_block(Index most,
                             const std::function<void(Index key_head, const std::vector<Row>&)>& work) const {
    const Index group = shape_.group();
    const Index longest = group * std::ranges::max(sequences_, {}, &Sequence::tokens).tokens;
    const Index blocks = ceil_div(longest, most);
    const Index grain = ceil_div(element_grain, (std::min(longest, most) + 64) * shape_.keys * shape_.dim);
    parallel_for(std::ssize(sequences_) * shape_.kv_heads * blocks, grain, [&](Index begin, Index end) {
        std::vector<Row> rows;
        for (Index block = begin; block < end; ++block) {
            const Sequence& sequence = sequences_[block / blocks / shape_.kv_heads];
            const Index kv_head = block / blocks % shape_.kv_heads;
            const Index first = block % blocks * most;
            rows.clear();
            for (Index row = first; row < std::min(first + most, sequence.tokens * group); ++row)
                rows.push_back(row_at(sequence, row / group, kv_head * group + row % group));
            if (!rows.empty()) work(sequence.number * shape_.kv_heads + kv_head, rows);
        }
    });
}

}  // namespace nnbench::attention
