#include "cases/hard_patterns.hpp"

#include "cases/trial_series.hpp"

namespace nnbench {

std::vector<Trial> trials_with_patterns(const Case& problem, const Capacity& capacity, Index units,
                                        Index patterns) {
    std::vector<Trial> trials;
    add_series(trials, trial_for(problem, capacity, {"hard", Trial::Kind::hard}), ceil_div(patterns, units));
    trials.push_back({"real", Trial::Kind::real});
    return trials;
}

Index first_pattern(const Trial& trial, Index units) {
    return place_in_series(trial).number * units;
}

}  // namespace nnbench
