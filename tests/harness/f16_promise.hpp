#pragma once

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/verify/expectation.hpp"
#include "tests/support/judge.hpp"

// Holds simulated kernels to the trials and the bounds of an f16 promise.
namespace nnbench::test {

inline constexpr Promise f16_promise{.accumulate = Precision::f16};

inline Tensors seeded_inputs(const Case& problem, const Trial& trial) {
    return problem.operation->make_inputs(problem, trial, Noise(1).stream(problem.id()).stream(trial.name));
}

inline bool keeps_f16_promise(const Case& problem, const Simulation& simulation) {
    return std::ranges::all_of(problem.operation->trials(problem, f16_promise), [&](const Trial& trial) {
        const Tensors inputs = seeded_inputs(problem, trial);
        const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
        const Bounds bounds = reference.bounds(f16_promise, reference.outputs);
        const Outputs actual = simulation(inputs);
        for (std::size_t output = 0; output < bounds.size(); ++output) {
            const Expected& expected = reference.outputs[output];
            const DType dtype = problem.tensor(expected.tensor).dtype;
            for (std::size_t at = 0; at < expected.values.size(); ++at) {
                const double error = round_to(dtype, actual.at(expected.tensor).at(at)) - expected.values[at];
                if (std::isnan(error) || std::abs(error) > bounds[output][at]) return false;
            }
        }
        return true;
    });
}

/// The outputs that some trial of an f16 promise tells from zeros.
inline std::set<std::string> outputs_checked_in_f16(const Case& problem) {
    std::set<std::string> checked;
    for (const Trial& trial : problem.operation->trials(problem, f16_promise)) {
        Expectation expectation(problem, trial, seeded_inputs(problem, trial), Noise(1));
        for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
            if (!expectation.admits_zeros(output, f16_promise))
                checked.insert(expectation.outputs()[output].tensor);
        }
    }
    return checked;
}

}  // namespace nnbench::test
