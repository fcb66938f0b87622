#include "harness/run/reproduction.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/io/shell.hpp"
#include "harness/run/schedule.hpp"
#include "harness/run/shrink.hpp"
#include "harness/user/binaries/symbols.hpp"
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

/// Empty where there is none to name.
std::vector<std::string> profiler_words(const DeviceInfo& device, const Profile& profile) {
    const bool is_hip = device.api == Api::hip;
    if (device.vendor == Vendor::amd) {
        if (is_hip) return {"rocprofv3", "--kernel-trace", "--stats", "--"};
        return {"env", "MESA_VK_TRACE=rgp", "MESA_VK_TRACE_PER_SUBMIT=1"};
    }
    if (device.vendor != Vendor::nvidia) return {};
    if (!is_hip) return {"nsys", "profile", "--trace=vulkan", "--gpu-metrics-devices=all"};

    std::vector<std::string> words{"ncu", "--target-processes", "all"};
    std::set<std::string> functions;
    int launches = 0;
    for (const StepProfile& step : profile.steps) {
        if (!step.resources.registers) continue;
        const std::string name = step.name.substr(0, step.name.find('<'));
        functions.insert(name.substr(name.rfind(':') + 1));
        ++launches;
    }
    // The kernels of a host function are not known, so then it profiles the harness's own too.
    if (launches > 0) {
        words.insert(words.end(), {"--kernel-name", fmt::format("regex:^({})$", fmt::join(functions, "|")),
                                   "--launch-count", std::to_string(launches)});
    }
    return words;
}

}  // namespace

std::vector<std::string> Reproducer::words_for(const Case& problem, const Result& result,
                                               const Settings& settings) const {
    const auto absolute = [](const std::filesystem::path& path) {
        // A link's parent is not the folder that holds it, so ".." stays.
        return std::filesystem::current_path() /
               (path.native().contains("..") ? path : path.lexically_normal());
    };
    std::vector<std::string> words{
        options_.program.contains('/') ? absolute(options_.program).string() : options_.program, "--case",
        problem.specification(), "--filter", "*/" + literal_glob(result.kernel)};
    const auto add = [&](const char* flag, const std::string& value) {
        words.insert(words.end(), {flag, value});
    };
    KernelSources kernels = worker_.kernels;
    kernels.earlier_forms.clear();
    std::ranges::transform(kernels.files, kernels.files.begin(), absolute);
    std::ranges::transform(kernels.operations, kernels.operations.begin(), absolute);
    if (result.is_user || (result.is_peer && !kernels.in_python().empty()))
        std::ranges::move(kernels.to_arguments(), std::back_inserter(words));
    if (settings.inputs) add("--inputs", absolute(*settings.inputs));
    if (settings.seed != 0) add("--seed", std::to_string(settings.seed));
    if (device_.index != 0) add("--device", std::to_string(device_.index));
    return words;
}

void Reproducer::complete_profile(Result& timed, const Job& job) const {
    Profile& profile = *timed.profile;
    for (StepProfile& step : profile.steps) {
        if (step.name.starts_with("_Z")) step.name = name_of_symbol(step.name);
    }
    const Kernel* kernel = *std::ranges::find(job.kernels, timed.kernel, &Kernel::name);
    std::vector<std::string> words = profiler_words(device_.adapter(kernel->api)->info, profile);
    if (words.empty()) return;
    std::ranges::move(words_for(job.problem, timed, job.settings), std::back_inserter(words));
    // A profiler replays each launch many times.
    words.insert(words.end(), {"--verify-only", "--timeout", "600", "--out", "nnbench-profile"});
    profile.profiler_command = shell_command(words);
}

std::string Reproducer::command(const Case& problem, const Result& failed, const Settings& settings) const {
    std::vector<std::string> words = words_for(problem, failed, settings);
    if (failed.verdict == Verdict::timeout)
        words.insert(words.end(), {"--timeout", fmt::to_string(worker_.timeout_seconds)});
    if (!settings.method.timed || !needs_timing(failed)) {
        words.emplace_back("--verify-only");
    } else if (!settings.method.cold_cache) {
        words.emplace_back("--hot");
    }
    return shell_command(words);
}

bool Reproducer::is_first_failure(const Kernel* kernel, const Operation* operation) {
    const std::scoped_lock lock(mutex_);
    return shrunk_.emplace(kernel, operation).second;
}

void Reproducer::complete(Result& failed, const Job& job, Supervisor& supervisor) {
    if (failed.verdict == Verdict::crash || failed.verdict == Verdict::timeout) {
        // It is not shrunk: each try could cost a new process, or the whole time limit.
        if (!failed.failure) failed.failure.emplace();
        failed.failure->reproduce = command(job.problem, failed, job.settings);
        return;
    }
    const Kernel* kernel = *std::ranges::find(job.kernels, failed.kernel, &Kernel::name);
    Case smallest = job.problem;
    // The user's own tensors have one shape.
    if (!failed.is_peer && !job.settings.inputs && options_.shrink_seconds > 0 &&
        is_first_failure(kernel, job.problem.operation)) {
        Settings settings{.seed = job.settings.seed, .method = job.settings.method};
        settings.method.timed = needs_timing(failed);
        const auto still_fails = [&](const Case& candidate) {
            try {
                return !find_obstacle(*kernel, candidate, device_, settings.method.timed) &&
                       supervisor.run({candidate, {kernel}, settings}).front().verdict == Verdict::fail;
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
