#pragma once

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/core/operation.hpp"
#include "tests/support/judge.hpp"

// Holds simulated kernels to the trials of any promise.
namespace nnbench::test {

/// A tensor, and which of its `Expected::parts`.
using Part = std::pair<std::string, std::size_t>;

/// One trial's data, reference and bounds.
class TrialJudge {
public:
    TrialJudge(const Case& problem, const Promise& promise, const Trial& trial, std::uint64_t seed = 1)
        : problem_(problem),
          is_exact_(trial.kind == Trial::Kind::exact),
          inputs_(problem.operation->make_inputs(problem, trial, Noise(seed).stream(trial.name))),
          reference_(problem.operation->reference(problem, inputs_, Noise(1))),
          bounds_(reference_.bounds(promise, reference_.outputs)) {}
    // The reference points at the inputs.
    TrialJudge(const TrialJudge&) = delete;
    TrialJudge& operator=(const TrialJudge&) = delete;

    [[nodiscard]] const Tensors& inputs() const { return inputs_; }

    /// The parts that have a wrong element, of the tensors that `actual` has.
    [[nodiscard]] std::set<Part> wrong_parts(const Outputs& actual) const {
        std::set<Part> wrong;
        for (std::size_t output = 0; output < bounds_.size(); ++output) {
            const Expected& expected = reference_.outputs[output];
            if (!actual.contains(expected.tensor)) continue;
            const std::vector<double>& values = actual.at(expected.tensor);
            const DType dtype = problem_.tensor(expected.tensor).dtype;
            std::size_t part = 0;
            for (Index at = 0; at < std::ssize(values); ++at) {
                if (!expected.parts.empty() && at == expected.parts[part].end) ++part;
                const double error = std::abs(round_to(dtype, values[at]) - expected.values[at]);
                if (std::isnan(error) || error > (is_exact_ ? 0 : bounds_[output][at]))
                    wrong.emplace(expected.tensor, part);
            }
        }
        return wrong;
    }

    /// The parts in which some value is told from zero.
    [[nodiscard]] std::set<Part> parts_that_refuse_zeros() const { return wrong_parts(zeros()); }

    [[nodiscard]] std::size_t count_parts() const {
        std::size_t count = 0;
        for (const Expected& expected : reference_.outputs)
            count += std::max<std::size_t>(expected.parts.size(), 1);
        return count;
    }

private:
    [[nodiscard]] Outputs zeros() const {
        Outputs outputs;
        for (const Expected& expected : reference_.outputs)
            outputs[expected.tensor].resize(expected.values.size());
        return outputs;
    }

    const Case& problem_;
    bool is_exact_;
    Tensors inputs_;
    Reference reference_;
    Bounds bounds_;
};

/// The promise's trials whose names start with `prefix`.
inline std::vector<Trial> trials_named(const Case& problem, const Promise& promise, std::string_view prefix) {
    std::vector<Trial> trials = problem.operation->trials(problem, promise);
    std::erase_if(trials, [&](const Trial& trial) { return !trial.name.starts_with(prefix); });
    return trials;
}

inline bool keeps_promise(const Case& problem, const Promise& promise, const Simulation& simulation) {
    return std::ranges::all_of(problem.operation->trials(problem, promise), [&](const Trial& trial) {
        const TrialJudge judge(problem, promise, trial);
        return judge.wrong_parts(simulation(judge.inputs())).empty();
    });
}

/// Whether every part of every output is told from zeros in some trial.
inline bool refuses_zeros(const Case& problem, const Promise& promise) {
    std::set<Part> refusing;
    return std::ranges::any_of(problem.operation->trials(problem, promise), [&](const Trial& trial) {
        const TrialJudge judge(problem, promise, trial);
        refusing.merge(judge.parts_that_refuse_zeros());
        return refusing.size() == judge.count_parts();
    });
}

}  // namespace nnbench::test
