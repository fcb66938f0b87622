#include "reports/describe.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/text.hpp"

namespace nnbench {

std::string describe(const DeviceRecord& device) {
    return device.is_cpu ? device.name + " (CPU)" : device.name;
}

std::string describe(const Limits& limits) {
    std::vector<std::string> parts;
    if (limits.copy_gbps > 0) parts.push_back(fmt::format("copy {} GB/s", format_number(limits.copy_gbps)));
    if (limits.f32_tflops > 0)
        parts.push_back(fmt::format("f32 {} TFLOPS", format_number(limits.f32_tflops)));
    if (limits.f16_matrix_tflops > 0)
        parts.push_back(fmt::format("f16 matrix {} TFLOPS", format_number(limits.f16_matrix_tflops)));
    return parts.empty() ? "not measured" : fmt::to_string(fmt::join(parts, ", "));
}

std::string describe(const Method& method) {
    if (!method.timed) return "verified, not timed";
    return fmt::format("{} cache, sampled until the median's 95% interval is within {:g}% or for {:g} s",
                       method.cold_cache ? "cold" : "hot", method.target_width * 100,
                       method.time_limit_seconds);
}

std::string describe(const Parameters& parameters) {
    std::string text;
    for (const auto& [key, value] : parameters)
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, value);
    return text;
}

std::string describe_hazard(const CaseRecord& problem) {
    return problem.stands_in_for.empty()
               ? problem.hazard
               : fmt::format("{} (in place of {})", problem.hazard, problem.stands_in_for);
}

std::vector<VerdictCount> count_verdicts(const ResultSet& set) {
    std::map<std::pair<bool, Verdict>, std::size_t> counts;
    for (const Result& result : set.results) {
        const bool went_wrong = result.verdict != Verdict::pass && result.verdict != Verdict::unsupported;
        ++counts[{went_wrong && result.is_peer, result.verdict}];
    }
    std::vector<VerdictCount> list;
    list.reserve(counts.size());
    for (const auto& [key, count] : counts)
        list.push_back({fmt::format("{}{}", key.first ? "peer " : "", to_string(key.second)), count});
    return list;
}

std::string describe_verdicts(const ResultSet& set) {
    std::vector<std::string> parts;
    for (const auto& [label, count] : count_verdicts(set))
        parts.push_back(fmt::format("{} {}", count, label));
    return parts.empty() ? "no results" : fmt::to_string(fmt::join(parts, ", "));
}

std::vector<Fact> diagnosis_of(const Result& result) {
    if (!result.failure) return {};
    const Failure& failure = *result.failure;
    std::vector<Fact> facts;
    const auto add = [&](std::string label, std::string text) {
        if (!text.empty()) facts.push_back({std::move(label), std::move(text)});
    };
    const bool trial_adds = !failure.trial.empty() && failure.trial != failure.check;
    add("check", trial_adds ? fmt::format("{} ({})", failure.check, failure.trial) : failure.check);
    add("tensor", failure.wrong_elements > 0 && failure.checked_elements > 0
                      ? fmt::format("{}: {} of {} elements wrong", failure.tensor, failure.wrong_elements,
                                    failure.checked_elements)
                      : failure.tensor);
    if (const auto& worst = failure.worst) {
        add("worst",
            fmt::format("{}[{}] = {:.9g}, expected {:.9g}, bound {:.3g}", failure.tensor,
                        fmt::join(worst->coordinates, ", "), worst->value, worst->expected, worst->bound));
    }
    if (!result.problem.hazard.empty()) add("hazard", describe_hazard(result.problem));
    add("pattern", failure.pattern);
    for (const auto line : std::views::split(failure.traceback, '\n'))
        add("traceback", std::string(line.begin(), line.end()));
    add("smallest", failure.smallest_case);
    add("reproduce", failure.reproduce);
    return facts;
}

}  // namespace nnbench
