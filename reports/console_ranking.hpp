#pragma once

#include <iosfwd>

#include "reports/ranking.hpp"

namespace nnbench {

inline constexpr std::size_t kernel_width = 34;

/// One case's table, with each failure's diagnosis and what is known of why a kernel is slow.
void print_ranking(std::ostream& out, const Ranking& ranking, bool name_device);

}  // namespace nnbench
