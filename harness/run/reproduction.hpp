#pragma once

#include <mutex>
#include <set>
#include <span>

#include "harness/run/supervisor.hpp"

namespace nnbench {

struct ReproductionOptions {
    std::string program;  ///< As the user called it.
    double shrink_seconds = 10;
};

/// Gives each fail, crash and timeout a command that shows it again, on as small a case as it can find.
/// Any thread may use it.
class Reproducer {
public:
    Reproducer(ReproductionOptions options, const WorkerOptions& worker, const Device& device)
        : options_(std::move(options)), worker_(worker), device_(device) {}

    /// Only a kernel's first failure on each operation is shrunk: the rest usually have the same cause.
    void complete(Result& failed, const Job& job, Supervisor& supervisor);
    /// Gives a timed result the command that runs it under the vendor's profiler, and readable names of
    /// launches.
    void complete_profile(Result& timed, const Job& job) const;

private:
    [[nodiscard]] bool is_first_failure(const Kernel* kernel, const Operation* operation);
    /// Selects the one result, from any folder.
    [[nodiscard]] std::vector<std::string> words_for(const Case& problem, const Result& result,
                                                     const Settings& settings) const;
    [[nodiscard]] std::string command(const Case& problem, const Result& failed,
                                      const Settings& settings) const;

    ReproductionOptions options_;
    const WorkerOptions& worker_;
    const Device& device_;
    std::mutex mutex_;
    std::set<std::pair<const Kernel*, const Operation*>> shrunk_;
};

}  // namespace nnbench
