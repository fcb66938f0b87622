#pragma once

#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Validator;
}  // namespace CLI

namespace nnbench {

/// An empty value is most often an unset shell variable. It must not turn a gate off, or mean this folder.
void refuse_empty_values(CLI::App& app);

/// For every option that CLI11 converts to a number, since it would read 7,5 as 75.
CLI::Validator plain_number();

/// Parses a subcommand's arguments, and refuses empty values. Returns false if the help was asked for, and
/// has been printed. Throws RequestError.
bool parse_arguments(CLI::App& app, const std::vector<std::string>& arguments);

/// In the order in which CLI11 takes them. Throws RequestError for an "--option=" with no value.
std::vector<std::string> reversed_arguments(std::span<const std::string> arguments);

}  // namespace nnbench
