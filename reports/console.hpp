#pragma once

#include <iosfwd>
#include <span>
#include <string_view>

#include "harness/core/result.hpp"

namespace nnbench {

inline constexpr std::size_t console_width = 110;

/// The name, drivers and measured limits.
void print_device(std::ostream& out, const DeviceRecord& device);

/// The ranking of one case on one device, then each failure's diagnosis and what is unsupported.
/// `cold_cache` is the Method's: a hot cache allows higher rates.
void print_case(std::ostream& out, std::span<const Result> of_one_case, const DeviceRecord& device,
                bool cold_cache = true);

/// What a reader must know before trusting the set.
void print_notes(std::ostream& out, const ResultSet& set);

/// The verdicts' counts, the failures, the score against peers, and what the marks mean.
void print_summary(std::ostream& out, const ResultSet& set);

/// All three, for a finished set.
void print_results(std::ostream& out, const ResultSet& set);

/// Prints `lead`, and then `text` wrapped within the console's width and lined up after it.
void print_wrapped(std::ostream& out, std::string_view lead, std::string_view text);

}  // namespace nnbench
