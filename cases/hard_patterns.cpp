#include "cases/hard_patterns.hpp"

#include <string>

namespace nnbench {

std::vector<Trial> hard_pattern_trials(Index units, Index patterns) {
    std::vector<Trial> trials{{"hard", Trial::Kind::hard}};
    for (Index number = 2; number <= ceil_div(patterns, units); ++number)
        trials.push_back({"hard-" + std::to_string(number), Trial::Kind::hard});
    return trials;
}

Index first_pattern(const Trial& trial, Index units) {
    const auto dash = trial.name.find('-');
    return dash == std::string::npos ? 0 : (std::stol(trial.name.substr(dash + 1)) - 1) * units;
}

}  // namespace nnbench
