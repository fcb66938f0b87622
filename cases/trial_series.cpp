#include "cases/trial_series.hpp"

#include <string>

namespace nnbench {

void add_series(std::vector<Trial>& trials, const Trial& first, Index count) {
    for (Index number = 1; number <= count; ++number)
        trials.push_back({number == 1 ? first.name : first.name + "-" + std::to_string(number), first.kind});
}

SeriesPlace place_in_series(const Trial& trial) {
    const std::string_view name = trial.name;
    const auto dash = name.find_last_not_of("0123456789");
    if (dash == std::string_view::npos || dash + 1 == name.size() || name[dash] != '-') return {name};
    return {name.substr(0, dash), std::stol(trial.name.substr(dash + 1)) - 1};
}

}  // namespace nnbench
