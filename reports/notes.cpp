#include "reports/notes.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/allow.hpp"
#include "reports/roofline.hpp"
#include "reports/shards.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

void note_cpu(const ResultSet& set, const DeviceRecord& device, std::vector<std::string>& notes) {
    notes.push_back(fmt::format("{} is a CPU: its times say nothing about a GPU.", device.name));
    const auto passed_there = [&](const Result& result) {
        return result.device == device.name && result.verdict == Verdict::pass;
    };
    if (std::ranges::any_of(set.results, passed_there))
        notes.emplace_back(
            "A pass on a CPU proves little about races: it runs threads in order, which can hide a missing "
            "barrier.");
}

void note_impossible_rates(const ResultSet& set, std::vector<std::string>& notes) {
    constexpr std::size_t most_named = 5;
    std::size_t count = 0;
    for (const Result& result : set.results) {
        if (has_impossible_rate(result, set) && ++count <= most_named)
            notes.push_back(fmt::format("{} has an {}.", result.id(), describe_impossible_rate(result)));
    }
    if (count > most_named) notes.push_back(fmt::format("So have {} more.", count - most_named));
}

void note_lost_workers(const ResultSet& set, std::vector<std::string>& notes) {
    std::map<std::string_view, std::set<std::string_view>> cases_by_cause;
    for (const Result& result : set.results) {
        if (result.lost_worker) cases_by_cause[result.lost_worker->cause].insert(result.problem.id);
    }
    for (const auto& [cause, cases] : cases_by_cause) {
        notes.push_back(fmt::format("At {}{}, {}; no kernel was blamed.", *cases.begin(),
                                    cases.size() > 1 ? " and " + counted(cases.size() - 1, "other case") : "",
                                    cause));
    }
}

/// Users' kernels by name. The built-in ones, of which most are meant for few shapes, are counted.
void note_untried_hazards(const ResultSet& set, std::vector<std::string>& notes) {
    constexpr std::size_t most_named = 10;
    std::size_t named = 0;
    std::set<std::string_view> others;
    for (const UntriedHazards& untried : set.untried) {
        if (untried.hazards.empty()) continue;
        if (!untried.is_user || ++named > most_named) {
            others.insert(untried.kernel);
            continue;
        }
        notes.push_back(fmt::format("{} could not be tried on {} ({}{}): {}.",
                                    counted(untried.hazards.size(), "hazard"), untried.kernel,
                                    untried.operation, set.devices.size() > 1 ? ", " + untried.device : "",
                                    fmt::join(untried.hazards, "; ")));
    }
    if (others.empty()) return;
    notes.push_back(
        fmt::format("Some hazards could not be tried on {}; report.html and results.json list them.",
                    counted(others.size(), named > 0 ? "other kernel" : "kernel")));
}

}  // namespace

std::vector<std::string> notes_of(const ResultSet& set) {
    std::vector<std::string> notes;
    for (const DeviceRecord& device : set.devices)
        if (device.is_cpu) note_cpu(set, device, notes);
    note_impossible_rates(set, notes);
    note_lost_workers(set, notes);
    std::ranges::move(describe_allowed(set), std::back_inserter(notes));
    std::ranges::move(gaps_in(set), std::back_inserter(notes));
    for (const SkippedRows& rows : set.skipped)
        notes.push_back(fmt::format("{}: skipped {}: {}", rows.source, rows.count, rows.reason));
    note_untried_hazards(set, notes);
    return notes;
}

std::vector<std::string> notes_of(const ResultSet& set, const GateDecision& decision) {
    std::vector<std::string> notes;
    notes.reserve(decision.doubts.size());
    for (const Doubt& doubt : decision.doubts) notes.push_back(doubt.text);
    for (std::string& note : notes_of(set)) {
        const auto repeats = [&](const Doubt& doubt) { return doubt.text.starts_with(note); };
        if (std::ranges::none_of(decision.doubts, repeats)) notes.push_back(std::move(note));
    }
    return notes;
}

}  // namespace nnbench
