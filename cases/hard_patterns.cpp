#include "cases/hard_patterns.hpp"

#include "cases/trial_series.hpp"

namespace nnbench {
namespace {

constexpr const char* f16_name = "hard for f16";

}  // namespace

std::vector<Trial> trials_with_patterns(const Promise& promise, Index units, Index patterns) {
    std::vector<Trial> trials;
    add_series(trials, {promise.accumulate == Precision::f16 ? f16_name : "hard", Trial::Kind::hard},
               ceil_div(patterns, units));
    trials.push_back({"real", Trial::Kind::real});
    return trials;
}

bool is_for_f16(const Trial& trial) {
    return trial.name.starts_with(f16_name);
}

Index first_pattern(const Trial& trial, Index units) {
    return place_in_series(trial).number * units;
}

}  // namespace nnbench
