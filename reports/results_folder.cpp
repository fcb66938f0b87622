#include "reports/results_folder.hpp"

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "reports/allow.hpp"
#include "reports/results_json.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

auto parse_file(const std::filesystem::path& path, const auto& parse) {
    const std::string text = read_file(path, Index{1} << 31);
    try {
        return parse(text);
    } catch (const RequestError& error) {
        throw RequestError(printable(fmt::format("{}: {}", path.string(), error.what())));
    }
}

void replay_journal(std::string_view text, ResultSet& set) {
    // A last line with no line feed was cut off by the kill.
    for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
        // Lines at other positions are ones that results.json has already taken in.
        const std::string position = fmt::format("{} ", set.results.size());
        if (text.starts_with(position))
            set.results.push_back(result_from_json(text.substr(0, end).substr(position.size())));
        text.remove_prefix(end + 1);
    }
}

}  // namespace

std::filesystem::path results_json_of(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored) ? path / results_file::json : path;
}

ResultSet load_results(const std::filesystem::path& path) {
    std::error_code ignored;
    const auto file = results_json_of(path);
    ResultSet set = parse_file(file, result_set_from_json);
    const auto journal = file.parent_path() / results_file::journal;
    if (!set.complete && file.filename() == results_file::json && std::filesystem::exists(journal, ignored))
        parse_file(journal, [&](std::string_view text) { replay_journal(text, set); });
    // A run marks what it allows as it ends.
    if (!set.complete && set.selections.size() == 1) allow(set, set.allow);
    return set;
}

void remove_results_file(const std::filesystem::path& folder, std::string_view name) {
    std::error_code error;
    std::filesystem::remove(folder / name, error);
    if (error)
        throw RequestError(fmt::format("cannot replace {}: {}", (folder / name).string(), error.message()));
}

}  // namespace nnbench
