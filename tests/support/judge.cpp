#include "tests/support/judge.hpp"

#include <algorithm>
#include <cmath>

#include "harness/core/operation.hpp"

namespace nnbench::test {
namespace {

double distance(double left, double right) {
    if (left == right) return 0;
    return std::isnan(left - right) ? INFINITY : std::abs(left - right);
}

double worst_ratio_in(const Expected& expected, const HostArray<float>& bounds,
                      const std::vector<double>& actual, DType dtype) {
    double worst = 0;
    auto alternative = expected.alternatives.begin();
    for (Index at = 0; at < std::ssize(expected.values); ++at) {
        const double stored = round_to(dtype, actual.at(at));
        double error = distance(stored, expected.values[at]);
        for (; alternative != expected.alternatives.end() && alternative->position == at; ++alternative)
            error = std::min(error, distance(stored, alternative->value));
        if (error > 0) worst = std::max(worst, bounds[at] > 0 ? error / bounds[at] : INFINITY);
    }
    return worst;
}

}  // namespace

double error_ratio(const Case& problem, const Tensors& inputs, const Outputs& actual) {
    const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
    const Bounds bounds = reference.bounds({}, reference.outputs);
    double worst = 0;
    for (std::size_t output = 0; output < bounds.size(); ++output) {
        const Expected& expected = reference.outputs[output];
        worst = std::max(worst, worst_ratio_in(expected, bounds[output], actual.at(expected.tensor),
                                               problem.tensor(expected.tensor).dtype));
    }
    return worst;
}

double worst_error_ratio(const Case& problem, const Simulation& simulation) {
    double worst = 0;
    for (const Trial& trial : problem.operation->trials(problem, {})) {
        const Noise noise = Noise(1).stream(problem.id()).stream(trial.name);
        const Tensors inputs = problem.operation->make_inputs(problem, trial, noise);
        worst = std::max(worst, error_ratio(problem, inputs, simulation(inputs)));
    }
    return worst;
}

double largest_difference(const Case& problem, const Simulation& simulation) {
    const Tensors inputs = problem.operation->make_inputs(problem, {"real", Trial::Kind::real}, Noise(1));
    const Outputs actual = simulation(inputs);
    double largest = 0;
    for (const Expected& expected : problem.operation->reference(problem, inputs, Noise(1)).outputs) {
        for (Index at = 0; at < std::ssize(expected.values); ++at) {
            const double value = expected.values[at];
            largest = std::max(
                largest, distance(actual.at(expected.tensor).at(at), value) / std::max(1.0, std::abs(value)));
        }
    }
    return largest;
}

}  // namespace nnbench::test
