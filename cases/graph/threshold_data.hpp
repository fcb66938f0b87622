#pragma once

#include <optional>

#include "cases/capacity.hpp"
#include "cases/graph/data.hpp"

namespace nnbench::graph {

struct ThresholdGoal {
    ThresholdSide side = ThresholdSide::above;
    /// Not one value only. A softmax or a maximum hides a floor until a whole row lies under it.
    bool is_for_all = false;
};

/// Data that reaches the goal at as many thresholds as it can without a harmful overflow, at mild scales.
/// Empty if ordinary data overflows already.
std::optional<Tensors> draw_past_thresholds(const Signature& signature, const Instance& instance,
                                            const Case& problem, const Capacity& capacity, ThresholdGoal goal,
                                            Noise noise);

}  // namespace nnbench::graph
