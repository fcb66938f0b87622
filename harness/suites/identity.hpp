#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "harness/suites/selection.hpp"

namespace nnbench {

/// A user's name as one part of an id, which is also a folder of `--dump`: '/', control characters and the
/// dots of "." and ".." become '_'. Throws RequestError if it is too long or is not UTF-8.
std::string case_name(std::string_view text);

/// Drops each case that repeats an earlier one, and each unnamed case that is also there under a name.
/// Cases with different names are all kept, since filters and baselines know them by those. Returns how many
/// went.
std::size_t merge_repeats(std::vector<SelectedCase>& cases);

/// Where different cases share an id, appends to their names the keys that tell them apart.
void make_ids_distinct(std::vector<SelectedCase>& cases);

}  // namespace nnbench
