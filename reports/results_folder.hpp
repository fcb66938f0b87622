#pragma once

#include <array>
#include <filesystem>
#include <string_view>

#include "harness/core/result.hpp"

namespace nnbench {

/// The files of an `--out` folder.
namespace results_file {

inline constexpr std::string_view json = "results.json";
/// Only while a run is unfinished: lines of "POSITION RESULT" that results.json does not hold yet.
inline constexpr std::string_view journal = "results.journal";
inline constexpr std::string_view csv = "results.csv";
inline constexpr std::string_view benchmark = "benchmark.json";
inline constexpr std::string_view junit = "junit.xml";
inline constexpr std::string_view markdown = "summary.md";
inline constexpr std::string_view html = "report.html";
inline constexpr std::array reports{csv, benchmark, junit, markdown, html};
/// The subfolder that has the files of the command before the last.
inline constexpr std::string_view previous = "nnbench-previous";

}  // namespace results_file

/// The file that a folder or a file on the command line stands for.
std::filesystem::path results_json_of(const std::filesystem::path& path);

/// Reads a folder or its results.json, and the journal of an unfinished run.
/// Throws RequestError, with the path, for a file that is missing, truncated, foreign or of a newer version.
ResultSet load_results(const std::filesystem::path& path);

/// Throws RequestError if the file is there and cannot be removed.
void remove_results_file(const std::filesystem::path& folder, std::string_view name);

}  // namespace nnbench
