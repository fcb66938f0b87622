#include "cases/hard_patterns.hpp"

#include <string>

namespace nnbench {

std::vector<Trial> trials_with_patterns(const Promise& promise, Index units, Index patterns) {
    const Index hard = promise.accumulate == Precision::f16 ? 0 : ceil_div(patterns, units);
    std::vector<Trial> trials;
    for (Index number = 1; number <= hard; ++number)
        trials.push_back({number == 1 ? "hard" : "hard-" + std::to_string(number), Trial::Kind::hard});
    trials.push_back({"real", Trial::Kind::real});
    return trials;
}

Index first_pattern(const Trial& trial, Index units) {
    const auto dash = trial.name.find('-');
    return dash == std::string::npos ? 0 : (std::stol(trial.name.substr(dash + 1)) - 1) * units;
}

}  // namespace nnbench
