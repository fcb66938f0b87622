#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>

#include "harness/core/files.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {

/// Runs nnbench, and checks its status and that it says `text` on either stream.
inline void expect(const Scratch& folder, const std::vector<std::string>& words, int status,
                   const std::string& text = "") {
    const Outcome outcome = run_nnbench(folder, words);
    INFO(fmt::format("nnbench {}\n{}{}", fmt::join(words, " "), outcome.out, outcome.err));
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.out + outcome.err, Catch::Matchers::ContainsSubstring(text));
}

/// Every file's bytes, by its path within the folder.
inline std::map<std::string, std::string> files_in(const std::filesystem::path& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file())
            files[entry.path().lexically_relative(folder)] = read_file(entry.path(), max_index);
    }
    return files;
}

}  // namespace nnbench::test
