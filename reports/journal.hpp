#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "harness/core/result.hpp"

namespace nnbench {

/// Keeps a run's finished results on disk, so that `load_results` finds them all after a kill at any moment.
class Journal {
public:
    explicit Journal(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Call it at the start, which clears away an earlier run's files, and whenever results have been added.
    /// Throws RequestError if the folder cannot be written.
    void record(const ResultSet& so_far);

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] bool only_grew(const ResultSet& so_far) const;
    void append(const ResultSet& so_far) const;
    void rewrite(ResultSet so_far);

    std::filesystem::path folder_;
    Clock::time_point next_rewrite_;
    /// What is on disk: the devices (empty before the first record), how many results, and the last of them.
    std::string devices_;
    std::size_t count_ = 0;
    std::string last_;
};

}  // namespace nnbench
