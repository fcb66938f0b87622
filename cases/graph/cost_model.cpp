#include "cases/graph/cost_model.hpp"

#include <cmath>
#include <ranges>

#include "references/graph/program.hpp"

namespace nnbench::graph {
namespace {

/// Seconds over all the trials, by node and by whether they go to its products or to its elements.
using NodeCosts = std::map<std::pair<std::string, bool>, double>;

NodeCosts node_costs(const Instance& instance) {
    NodeCosts costs;
    for (const Step& step : instance.program->steps) {
        if (step.count == 0) continue;
        costs[{step.label, false}] += 7e-7 * static_cast<double>(step.count);
        if (step.computes && step.computes->traits().product_flops > 0)
            costs[{step.label, true}] += 2e-8 * step.computes->traits().product_flops;
    }
    return costs;
}

double monomial(const Sizes& sizes, const std::vector<int>& powers) {
    double value = 1;
    for (std::size_t key = 0; key < sizes.size(); ++key) {
        for (int left = powers[key]; left > 0; --left) value *= static_cast<double>(sizes[key]);
    }
    return value;
}

}  // namespace

CostModel::CostModel(const Signature& signature, const ValidSizes& valid) {
    const Sizes& example = valid.example();
    const NodeCosts costs = node_costs(signature.bind(example));
    std::map<NodeCosts::key_type, std::vector<int>> powers;
    for (const auto& [node, cost] : costs) powers[node].resize(example.size());
    for (std::size_t key = 0; key < example.size(); ++key) {
        Sizes other = example;
        other[key] = valid.at_least(key, 4 * example[key]);
        if (!valid.work(other)) other[key] = valid.at_least(key, example[key] / 2);
        if (other == example || !valid.work(other)) continue;
        const double growth = std::log(static_cast<double>(other[key]) / static_cast<double>(example[key]));
        for (const auto& [node, cost] : node_costs(signature.bind(other))) {
            // A node may have steps of several sizes, and the largest is what counts.
            if (costs.contains(node))
                powers[node][key] = static_cast<int>(
                    std::max(std::ceil(std::log(cost / costs.at(node)) / growth - 0.4), 0.0));
        }
    }
    for (const auto& [node, cost] : costs)
        coefficients_[powers[node]] += cost / monomial(example, powers[node]);
}

double CostModel::seconds(const Sizes& sizes) const {
    double total = 0;
    for (const auto& [powers, coefficient] : coefficients_) total += coefficient * monomial(sizes, powers);
    return total;
}

}  // namespace nnbench::graph
