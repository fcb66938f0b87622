#include "reports/output_folder.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "reports/output.hpp"
#include "reports/results_folder.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// A file of the folder, and text near its start by which every release's can be told.
struct OwnFile {
    std::string_view name;
    std::string_view signature;
};

constexpr std::array<OwnFile, 7> own_files{{{results_file::csv, "case,kernel,device,verdict,time_us,"},
                                            {results_file::benchmark, R"("executable": "nnbench")"},
                                            {results_file::junit, R"(<testsuites name="nnbench")"},
                                            {results_file::markdown, "## nnbench: "},
                                            {results_file::html, "<title>nnbench: "},
                                            {results_file::json, R"("nnbench-results")"},
                                            {results_file::journal, R"( {"api":)"}}};

bool is_ours(const fs::path& path, const OwnFile& file) {
    if (!fs::is_regular_file(fs::symlink_status(path))) return false;
    // Room for a long command line, which comes before the signature of benchmark.json.
    std::string start(std::size_t{4} << 20, '\0');
    std::ifstream stream(path, std::ios::binary);
    stream.read(start.data(), std::ssize(start));
    start.resize(stream.gcount());
    if (file.name == results_file::csv || file.name == results_file::markdown)
        return start.starts_with(file.signature);
    // A kill may have cut the journal anywhere.
    const bool is_stub = file.name == results_file::journal && start.size() < 32 &&
                         is_taken(path.parent_path() / results_file::json);
    return is_stub || start.contains(file.signature);
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path, std::span<const InputFile> inputs)
    : path_(path), lock_(path, ".nnbench-lock") {
    const fs::path previous = path_ / results_file::previous;
    if (is_taken(previous) && !fs::is_directory(fs::symlink_status(previous)))
        refuse_foreign_file(previous, "--out");
    for (const fs::path& folder : {path_, previous}) {
        for (const OwnFile& file : own_files) protect_inputs(folder / file.name, inputs, "--out");
        for (const OwnFile& file : own_files) {
            const fs::path target = folder / file.name;
            if (!is_taken(target)) continue;
            if (!is_ours(target, file)) refuse_foreign_file(target, "--out");
            found_[target] = read_file(target, max_index);
        }
    }
    if (!found_.contains(path_ / results_file::json)) {
        has_results_to_keep_ = std::ranges::any_of(results_file::reports,
                                                   [&](auto name) { return found_.contains(path_ / name); });
        return;
    }
    try {
        has_results_to_keep_ = has_checked_anything(load_results(path_));
    } catch (const RequestError& error) {
        throw RequestError(fmt::format("{}; move it, or give another --out", error.what()));
    }
}

void OutputFolder::set_aside() {
    // Results that checked nothing must not push out those before them.
    if (!has_results_to_keep_ || std::exchange(is_set_aside_, true)) return;
    const fs::path previous = path_ / results_file::previous;
    fs::create_directory(previous);
    for (const OwnFile& file : own_files) {
        if (found_.contains(path_ / file.name)) {
            fs::rename(path_ / file.name, previous / file.name);
        } else if (found_.contains(path_ / results_file::json)) {
            remove_results_file(previous, file.name);
        }
    }
}

void OutputFolder::restore() {
    if (!std::exchange(is_set_aside_, false)) return;
    const fs::path previous = path_ / results_file::previous;
    for (const OwnFile& file : own_files) {
        // Renaming needs no room, on a disk that may be full.
        if (found_.contains(path_ / file.name)) {
            fs::rename(previous / file.name, path_ / file.name);
        } else {
            remove_results_file(path_, file.name);
        }
    }
    for (const auto& [file, bytes] : found_)
        if (!is_taken(file)) write_file(file, bytes);
    if (fs::is_empty(previous)) fs::remove(previous);
}

bool OutputFolder::publish(const ResultSet& set, const GateDecision& decision) {
    if (has_results_to_keep_ && !has_checked_anything(set)) {
        restore();
        return false;
    }
    set_aside();
    write_reports(set, path_, decision);
    return true;
}

}  // namespace nnbench
