#pragma once

#include <mutex>

#include "cases/graph/signature.hpp"
#include "harness/core/operation.hpp"

namespace nnbench::graph {

/// A graph's trials. Data is tried on the graph and made smaller until every node's result fits the
/// kernel's formats. Several threads may use it at a time.
class Trials {
public:
    explicit Trials(const Signature& signature) : signature_(signature) {}

    [[nodiscard]] std::vector<Trial> list(const Case& problem, const Promise& promise) const;
    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const;

private:
    [[nodiscard]] bool can_be_exact(const Instance& instance, const Case& problem, const Trial& trial) const;

    const Signature& signature_;
    mutable std::mutex mutex_;
    /// By case and trial.
    mutable std::map<std::string, bool> can_be_exact_;
};

}  // namespace nnbench::graph
