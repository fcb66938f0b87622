#include "references/mlp/network.hpp"

#include <algorithm>

#include "harness/core/operation.hpp"

namespace nnbench::mlp {

Network::Network(const Case& problem)
    : dtype(problem.dtype),
      is_training(problem.operation->name() == "mlp-train"),
      batch(problem.size("batch")),
      inputs(problem.size("inputs")),
      width(problem.size("width")),
      hidden(problem.size("hidden")),
      outputs(problem.size("outputs")),
      activation(static_cast<Activation>(problem.size("activation"))),
      last(static_cast<Activation>(problem.size("last"))),
      has_bias(problem.size("bias") != 0),
      is_column_major(problem.size("weights") != 0),
      is_aligned(problem.size("align") != 0) {
    for (Index depth = 0; depth <= hidden; ++depth) {
        const Index from = depth == 0 ? inputs : width;
        const Index to = depth == hidden ? outputs : width;
        layers.push_back({.inputs = from,
                          .outputs = to,
                          .activation = depth == hidden ? last : activation,
                          .first_weight = weight_count,
                          .first_bias = unit_count,
                          .output_stride = is_column_major ? 1 : from,
                          .input_stride = is_column_major ? to : 1});
        weight_count += checked_product(std::array{from, to});
        unit_count += to;
        widest = std::max({widest, from, to});
    }
}

}  // namespace nnbench::mlp
