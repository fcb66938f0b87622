#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "harness/core/case.hpp"

namespace nnbench::attention {

/// The corner of the scores where the mask's diagonal lies. Manifests see these as the numbers 0 to 2.
enum class Causal { none, top_left, bottom_right };

inline constexpr std::array<std::string_view, 3> causal_names{"none", "top-left", "bottom-right"};

/// A row is one query of one head. A key head is counted over the whole batch.
struct Shape {
    explicit Shape(const Case& problem)
        : batch(problem.size("batch")),
          heads(problem.size("heads")),
          kv_heads(problem.size("kv_heads")),
          queries(problem.size("queries")),
          keys(problem.size("keys")),
          dim(problem.size("dim")),
          causal(static_cast<Causal>(problem.size("causal"))),
          scale(problem.value("scale")) {}

    Index batch;
    Index heads;
    Index kv_heads;
    Index queries;
    Index keys;
    Index dim;
    Causal causal;
    double scale;

    /// The heads that share a key head.
    [[nodiscard]] Index group() const { return heads / kv_heads; }
    [[nodiscard]] Index rows() const { return batch * queries * heads; }
    [[nodiscard]] Index key_heads() const { return batch * kv_heads; }

    /// Query i admits the keys j ≤ i + diagonal.
    [[nodiscard]] Index diagonal() const {
        if (causal == Causal::none) return keys;
        return causal == Causal::top_left ? 0 : keys - queries;
    }
    /// How many keys a query admits. They are the first ones.
    [[nodiscard]] Index admitted(Index query) const {
        return std::clamp<Index>(query + diagonal() + 1, 0, keys);
    }
    /// The queries that admit no key. They are the first ones.
    [[nodiscard]] Index empty_queries() const { return std::max<Index>(-diagonal(), 0); }

    /// Where a key starts in `k` and `v`.
    [[nodiscard]] Index key_start(Index key_head, Index key) const {
        return ((key_head / kv_heads * keys + key) * kv_heads + key_head % kv_heads) * dim;
    }
};

}  // namespace nnbench::attention
