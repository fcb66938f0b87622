#include "reports/profile_text.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "reports/text.hpp"

namespace nnbench {
namespace {

/// Past this share of a roof, little else matters.
constexpr double binding_share = 0.6;
/// About twice what an empty launch takes between two timestamps.
constexpr double overhead_bound_us = 6;
constexpr double low_occupancy = 0.25;

std::string describe_step(const StepProfile& step, bool with_time) {
    const auto& [registers, spill_bytes, shared_bytes, occupancy, waves] = step.resources;
    std::vector<std::string> parts;
    if (with_time && step.median_us > 0) parts.push_back(format_time(step.median_us));
    if (registers) parts.push_back(fmt::format("{} registers", *registers));
    if (spill_bytes)
        parts.push_back(*spill_bytes == 0 ? "no spills" : fmt::format("{} B spilled", *spill_bytes));
    if (shared_bytes) parts.push_back(fmt::format("{} B shared", *shared_bytes));
    if (occupancy) parts.push_back(format_share(*occupancy) + " occupancy");
    if (waves) parts.push_back(format_number(*waves) + " waves");
    return parts.empty() ? "" : fmt::format("{}: {}", step.name, fmt::join(parts, ", "));
}

std::string describe_clock(const ClockRate& clock) {
    std::string text = clock.low_mhz == clock.high_mhz
                           ? fmt::format("{:.0f} MHz", clock.low_mhz)
                           : fmt::format("{:.0f} to {:.0f} MHz", clock.low_mhz, clock.high_mhz);
    if (!clock.throttled_by.empty())
        text += fmt::format(", throttled by {}", fmt::join(clock.throttled_by, " and "));
    return text;
}

/// For a kernel that is far from both roofs.
std::string likeliest_cause(const Result& result, double time_us) {
    const StepProfile* slowest = slowest_step(result);
    const double launches = slowest != nullptr ? static_cast<double>(result.profile->steps.size()) : 1;
    if (time_us < overhead_bound_us * launches) return "launch overhead";
    const LaunchResources taken = slowest != nullptr ? slowest->resources : LaunchResources{};
    if (taken.waves && taken.occupancy && *taken.waves * *taken.occupancy < low_occupancy && *taken.waves < 1)
        return "too few workgroups to fill the device";
    if (taken.spill_bytes > 0) return "spills to local memory";
    if (taken.occupancy && *taken.occupancy < low_occupancy) return "latency, at low occupancy";
    return "latency, or more loads and instructions than the work needs";
}

std::string describe_earlier_form(const Versus& versus) {
    if (const auto& ratio = versus.ratio) {
        return fmt::format("{:.4f}× the earlier form's {} ({:.4f} to {:.4f})", ratio->value,
                           format_time(ratio->old_us), ratio->low, ratio->high);
    }
    return fmt::format("the earlier form: {}{}{}", to_string(versus.verdict),
                       versus.reason.empty() ? "" : ", ", versus.reason);
}

}  // namespace

const StepProfile* slowest_step(const Result& result) {
    if (!result.profile || result.profile->steps.empty()) return nullptr;
    return &*std::ranges::max_element(result.profile->steps, {}, &StepProfile::median_us);
}

std::string describe_bottleneck(const Standing& standing) {
    if (!standing.rates || !standing.rates->roofline_share || standing.device->is_cpu) return {};
    const double share = *standing.rates->roofline_share;
    const bool is_memory = standing.rates->gbps / best_limits(*standing.device).copy_gbps >= share;
    const char* roof = is_memory ? "memory bandwidth" : "arithmetic";
    if (share >= binding_share)
        return fmt::format("{}, at {} of the measured rate", roof, format_share(share));
    return fmt::format("probably {}; the nearer roof is {}, at {}",
                       likeliest_cause(*standing.result, standing.rates->time_us), roof, format_share(share));
}

std::vector<Fact> profile_facts(const Standing& standing) {
    const Result& result = *standing.result;
    std::vector<Fact> facts;
    const auto add = [&](const char* label, std::string text) {
        if (!text.empty()) facts.push_back({label, std::move(text)});
    };
    if (result.versus) add("versus", describe_earlier_form(*result.versus));
    add("limit", describe_bottleneck(standing));
    if (!result.profile) return facts;
    const auto& [steps, clock, profiler_command] = *result.profile;
    for (const StepProfile& step : steps) add("launch", describe_step(step, steps.size() > 1));
    if (clock) add("clock", describe_clock(*clock));
    add("profile", profiler_command);
    return facts;
}

}  // namespace nnbench
