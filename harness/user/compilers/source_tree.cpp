#include "harness/user/compilers/source_tree.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include <fmt/format.h>
#include <sys/stat.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// A module is looked for precompiled and as source, and with hyphens for its underscores.
std::set<std::string> file_names(const Include& include) {
    std::set<std::string> names{include.name};
    if (include.form != Include::Form::module) return names;
    std::string stem = include.name;
    if (stem.ends_with(".slang")) stem.resize(stem.rfind('.'));
    std::string hyphenated = stem;
    std::ranges::replace(hyphenated, '_', '-');
    for (const char* suffix : {".slang", ".slang-module"}) names.insert({stem + suffix, hyphenated + suffix});
    return names;
}

/// Empty if there is no such file.
fs::path real_path(const fs::path& path) {
    std::error_code ignored;
    return fs::canonical(path, ignored);
}

}  // namespace

SourceTree::SourceTree(SourceFile source) : source_(std::move(source)) {
    if (source_.path.empty()) return;
    const fs::path root = fs::absolute(source_.path);
    std::set<std::pair<fs::path, fs::path>> seen;
    Index total_bytes = 0;
    for (std::vector<fs::path> waiting{root}; !waiting.empty();) {
        const fs::path path = std::move(waiting.back());
        waiting.pop_back();
        if (std::error_code ignored; !fs::is_regular_file(path, ignored)) continue;
        const fs::path file = real_path(path);
        const fs::path folder = real_path(path.parent_path());
        key_.add(path.string()).add(file.string());
        if (!seen.emplace(file, folder).second) continue;

        stamps_.emplace(file, file_stamp(file));
        if (source_.is_compiled_already()) continue;
        const std::string text = read_file(file, max_source_bytes);
        total_bytes += std::ssize(text);
        if (total_bytes > max_source_bytes)
            throw RequestError(fmt::format("its includes pass the limit of {} bytes", max_source_bytes));
        key_.add(text);
        std::set<fs::path> candidates;
        for (const Include& include : find_includes(text)) {
            for (const std::string& name : file_names(include)) {
                candidates.insert({folder / name, file.parent_path() / name, root.parent_path() / name});
                for (const fs::path& place : source_.include)
                    candidates.insert(fs::absolute(source_.folder / place / name));
            }
        }
        waiting.insert(waiting.end(), candidates.begin(), candidates.end());
    }
}

bool SourceTree::is_unchanged() const {
    const SourceTree now(source_);
    return now.key_.text() == key_.text() && now.stamps_ == stamps_;
}

std::vector<fs::path> SourceTree::lacks(std::span<const fs::path> files) const {
    std::vector<fs::path> others(files.begin(), files.end());
    std::erase_if(others, [&](const fs::path& file) { return stamps_.contains(real_path(file)); });
    return others;
}

std::string file_stamp(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {};
    return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
}

}  // namespace nnbench
