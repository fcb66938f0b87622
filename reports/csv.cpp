#include <ranges>
#include <utility>

#include <csv.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/noise.hpp"
#include "reports/notes.hpp"
#include "reports/profile_text.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// A spreadsheet takes a cell that starts with one of these for a formula, even inside quotes.
std::string text_cell(std::string_view bytes) {
    std::string text = printable(bytes);
    const std::size_t start = text.find_first_not_of(' ');
    if (start != std::string::npos && std::string_view("=+-@").contains(text[start])) text.insert(0, "'");
    // Semicolons too, at which some locales' spreadsheets would start a new cell.
    if (text.find_first_of(",;\"") == std::string::npos) return text;
    std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
    csv_write(quoted.data(), quoted.size(), text.data(), text.size());
    return quoted;
}

std::string number_cell(std::optional<double> value) {
    return value ? fmt::format("{:.7g}", *value) : "";
}

std::vector<std::pair<std::string_view, std::string>> cells_of(const Standing& standing) {
    const Result& result = *standing.result;
    const CaseRecord& problem = result.problem;
    const auto& rates = standing.rates;
    const auto rate = [&](auto member) { return rates ? number_cell(*rates.*member) : ""; };
    const auto timing = [&](auto member) {
        return rates ? number_cell(settled(*result.timing).*member) : "";
    };
    const StepProfile* slowest = slowest_step(result);
    const auto resource = [&](auto member) {
        return slowest != nullptr ? number_cell(slowest->resources.*member) : "";
    };
    const auto clock = result.profile ? result.profile->clock : std::nullopt;
    return {{"case", text_cell(problem.id)},
            {"kernel", text_cell(result.kernel)},
            {"device", text_cell(result.device)},
            {"verdict", text_cell(to_string(result.verdict))},
            {"time_us", rate(&Rates::time_us)},
            {"tflops", rate(&Rates::tflops)},
            {"gbps", rate(&Rates::gbps)},
            {"error_ratio", number_cell(result.error_ratio)},
            {"reason", text_cell(result.reason)},
            {"low_us", timing(&Timing::low_us)},
            {"high_us", timing(&Timing::high_us)},
            {"samples", rates ? fmt::to_string(result.timing->samples_us.size()) : ""},
            {"roofline_share", rate(&Rates::roofline_share)},
            {"best", fmt::to_string(standing.is_best)},
            {"speedup_over_peer", number_cell(standing.speedup)},
            {"best_peer", standing.best_peer != nullptr ? text_cell(standing.best_peer->kernel) : ""},
            {"is_peer", fmt::to_string(result.is_peer)},
            {"flags", text_cell(fmt::to_string(fmt::join(standing.flags(), ", ")))},
            {"device_type", standing.device->is_cpu ? "CPU" : "GPU"},
            {"api", text_cell(result.api)},
            {"accumulate", text_cell(to_string(result.promise.accumulate))},
            {"algorithm", text_cell(to_string(result.promise.algorithm))},
            {"operation", text_cell(problem.operation)},
            {"name", text_cell(problem.name)},
            {"dtype", text_cell(to_string(problem.dtype))},
            {"layout", problem.layout == Layout::none ? "" : text_cell(to_string(problem.layout))},
            {"parameters", text_cell(describe(problem.parameters))},
            {"flops", fmt::format("{:.0f}", problem.flops)},
            {"bytes", fmt::format("{:.0f}", problem.bytes)},
            {"note", text_cell(result.note)},
            {"speedup_over_tf32_peer", number_cell(standing.speedup_over_tf32)},
            {"factors", text_cell(to_string(result.promise.factors))},
            {"intermediates", text_cell(to_string(result.promise.intermediates))},
            {"registers", resource(&LaunchResources::registers)},
            {"spill_bytes", resource(&LaunchResources::spill_bytes)},
            {"shared_bytes", resource(&LaunchResources::shared_bytes)},
            {"occupancy", resource(&LaunchResources::occupancy)},
            {"clock_mhz", clock ? number_cell(clock->low_mhz) : ""},
            {"limit", text_cell(describe_bottleneck(standing))}};
}

}  // namespace

std::string to_csv(const ResultSet& set, const GateDecision& decision) {
    const Result blank;
    const DeviceRecord nowhere;
    const auto columns = cells_of({.result = &blank, .device = &nowhere});
    std::string text = fmt::format("{},allowed,hazard,stands_in_for,repeats,run_notes\n",
                                   fmt::join(std::views::keys(columns), ","));
    // On the first row, since rows of their own would be taken for results.
    std::string notes = text_cell(fmt::to_string(fmt::join(notes_of(set, decision), " | ")));
    for (const Ranking& ranking : rank_cases(set)) {
        for (const Standing& standing : ranking) {
            const auto cells = cells_of(standing);
            text += fmt::format("{},{},{},{},{},{}\n", fmt::join(std::views::values(cells), ","),
                                standing.result->allowed, text_cell(standing.result->problem.hazard),
                                text_cell(standing.result->problem.stands_in_for),
                                standing.result->problem.repeats(), std::exchange(notes, ""));
        }
    }
    return text;
}

}  // namespace nnbench
