#include "cases/hard_patterns.hpp"

#include <string>

namespace nnbench {
namespace {

constexpr const char* f16_name = "hard for f16";

}  // namespace

std::vector<Trial> trials_with_patterns(const Promise& promise, Index units, Index patterns) {
    const std::string name = promise.accumulate == Precision::f16 ? f16_name : "hard";
    std::vector<Trial> trials;
    for (Index number = 1; number <= ceil_div(patterns, units); ++number)
        trials.push_back({number == 1 ? name : name + "-" + std::to_string(number), Trial::Kind::hard});
    trials.push_back({"real", Trial::Kind::real});
    return trials;
}

bool is_for_f16(const Trial& trial) {
    return trial.name.starts_with(f16_name);
}

Index first_pattern(const Trial& trial, Index units) {
    const auto dash = trial.name.find('-');
    return dash == std::string::npos ? 0 : (std::stol(trial.name.substr(dash + 1)) - 1) * units;
}

}  // namespace nnbench
