#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/ranking.hpp"

namespace nnbench {

/// Printable text, with a row of headings first.
using TextTable = std::vector<std::vector<std::string>>;

/// The totals of the models that have some layer timed, then for each one the layers that could give the
/// most.
std::vector<TextTable> model_tables(std::span<const Ranking> rankings, bool names_devices,
                                    std::size_t most_layers);

}  // namespace nnbench
