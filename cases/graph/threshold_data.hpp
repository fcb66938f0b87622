#pragma once

#include <optional>

#include "cases/capacity.hpp"
#include "cases/graph/data.hpp"

namespace nnbench::graph {

/// Data that takes values to the pattern's side of as many thresholds as it can without an overflow, at the
/// mildest scales that do so. Empty if none of it is finite.
std::optional<Tensors> draw_past_thresholds(const Signature& signature, const Instance& instance,
                                            const Case& problem, const Capacity& capacity,
                                            DataPattern pattern, Noise noise);

}  // namespace nnbench::graph
