#include "harness/run/reproduction.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/io/shell.hpp"
#include "harness/run/schedule.hpp"
#include "harness/run/shrink.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

std::string literal_glob(const std::string& text) {
    std::string glob;
    for (const char letter : text) {
        if (std::string_view("*?[\\").contains(letter)) glob += '\\';
        glob += letter;
    }
    return glob;
}

bool needs_timing(const Result& failed) {
    // Nothing tells whether a crash or a hang came before the timing or in it.
    return failed.verdict != Verdict::fail || failed.failure->trial == timed_trial;
}

}  // namespace

std::string Reproducer::command(const Case& problem, const Result& failed, const Settings& settings) const {
    std::vector<std::string> words{options_.program, "--case", problem.specification(), "--filter",
                                   "*/" + literal_glob(failed.kernel)};
    const auto add = [&](const char* flag, const std::string& value) {
        words.insert(words.end(), {flag, value});
    };
    if (failed.is_user) std::ranges::move(worker_.kernels.to_arguments(), std::back_inserter(words));
    if (settings.inputs) add("--inputs", *settings.inputs);
    if (settings.seed != 0) add("--seed", std::to_string(settings.seed));
    if (supervisor_.device().index != 0) add("--device", std::to_string(supervisor_.device().index));
    if (failed.verdict == Verdict::timeout) add("--timeout", fmt::to_string(worker_.timeout_seconds));
    if (!settings.method.timed || !needs_timing(failed)) {
        words.emplace_back("--verify-only");
    } else if (!settings.method.cold_cache) {
        words.emplace_back("--hot");
    }
    return shell_command(words);
}

void Reproducer::complete(Result& failed, const Job& job) {
    if (failed.verdict == Verdict::crash || failed.verdict == Verdict::timeout) {
        // It is not shrunk: each try could cost a new process, or the whole time limit.
        failed.failure.emplace();
        failed.failure->reproduce = command(job.problem, failed, job.settings);
        return;
    }
    const Kernel* kernel = *std::ranges::find(job.kernels, failed.kernel, &Kernel::name);
    Case smallest = job.problem;
    // The user's own tensors have one shape.
    if (!failed.is_peer && !job.settings.inputs && options_.shrink_seconds > 0 &&
        shrunk_.emplace(kernel, job.problem.operation).second) {
        Settings settings{.seed = job.settings.seed, .method = job.settings.method};
        settings.method.timed = needs_timing(failed);
        const auto still_fails = [&](const Case& candidate) {
            try {
                return !find_obstacle(*kernel, candidate, supervisor_.device(), settings.method.timed) &&
                       supervisor_.run({candidate, {kernel}, settings}).front().verdict == Verdict::fail;
            } catch (const RequestError&) {
                // A user's expressions and source need not make sense for a case that nobody asked for.
                return false;
            }
        };
        smallest = shrink(job.problem, still_fails, std::chrono::duration<double>(options_.shrink_seconds));
        failed.failure->smallest_case = smallest.specification();
    }
    failed.failure->reproduce = command(smallest, failed, job.settings);
}

}  // namespace nnbench
