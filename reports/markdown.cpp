
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/comparison.hpp"
#include "reports/describe.hpp"
#include "reports/formats.hpp"
#include "reports/model_totals.hpp"
#include "reports/notes.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// Each section's share of the 65,536 characters that GitHub allows a comment.
constexpr std::size_t devices_budget = 4000;
constexpr std::size_t warnings_budget = 7000;
constexpr std::size_t failures_budget = 14000;
constexpr std::size_t changes_budget = 14000;
constexpr std::size_t peers_budget = 5000;
constexpr std::size_t models_budget = 4000;
constexpr std::size_t cases_budget = 16000;

std::string shortened(std::string_view bytes) {
    const std::string text = printable(bytes);
    const std::string start = fmt::format("{:.400}", text);
    return start == text ? text : start + "…";
}

/// Text that makes no markup, link, mention or reference.
std::string prose(std::string_view bytes) {
    std::string text;
    for (const char letter : shortened(bytes)) {
        const bool starts_link =
            (letter == '.' && text.ends_with("www")) || (letter == '/' && text.ends_with(':'));
        if (starts_link || std::string_view("\\`*_[]<>&|~$#@").contains(letter)) text += '\\';
        text += letter;
        // GitHub finds these after it has removed the backslashes. A word joiner stops it, unseen.
        if (letter == '@' || letter == '#') text += "&#8288;";
    }
    return text;
}

std::string code(std::string_view bytes) {
    const std::string text = shortened(bytes);
    std::string fence = "`";
    while (text.contains(fence)) fence += '`';
    return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

/// In a table a bar ends the cell, even inside code.
std::string code_cell(std::string_view bytes) {
    std::string cell;
    for (const char letter : code(bytes)) cell += letter == '|' ? "\\|" : std::string(1, letter);
    return cell;
}

std::string row(const std::vector<std::string>& cells) {
    return fmt::format("| {} |\n", fmt::join(cells, " | "));
}

/// As many entries as fit, and a count of the others. Nothing at all if there are none.
std::string section(std::string_view heading, const std::vector<std::string>& entries, std::size_t budget) {
    if (entries.empty()) return "";
    std::string text(heading);
    std::size_t shown = 0;
    while (shown < entries.size() && text.size() + entries[shown].size() <= budget) text += entries[shown++];
    if (shown < entries.size()) text += fmt::format("\n{} more in report.html.\n", entries.size() - shown);
    return text + '\n';
}

std::string on_device(const ResultSet& set, std::string_view device) {
    return set.devices.size() > 1 ? " on " + prose(device) : "";
}

std::string devices_section(const ResultSet& set) {
    std::vector<std::string> entries;
    for (const DeviceRecord& device : set.devices) {
        std::string& entry = entries.emplace_back("- Device: " + prose(describe(device)));
        for (const auto& [api, driver] : device.drivers) entry += prose(fmt::format("; {} {}", api, driver));
        entry += fmt::format(". Limits: {}.\n", describe(best_limits(device)));
    }
    entries.push_back(fmt::format("- Method: {}. Seed {}.\n", describe(set.method), set.seed));
    return section("", entries, devices_budget);
}

std::string warnings_section(const ResultSet& set, const GateDecision& decision) {
    std::vector<std::string> entries = notes_of(set, decision);
    if (const auto& comparison = set.comparison)
        entries.insert(entries.end(), comparison->warnings.begin(), comparison->warnings.end());
    for (std::string& entry : entries) entry = fmt::format("> - **Note:** {}\n", prose(entry));
    return section("", entries, warnings_budget);
}

std::string failures_section(const ResultSet& set) {
    std::vector<std::string> entries;
    for (const Result& result : set.results) {
        if (!result.is_failure()) continue;
        std::string& entry = entries.emplace_back(fmt::format(
            "- **{}** {}{}{}: {}\n", to_string(result.verdict), code(result.id()),
            result.allowed ? " (allowed)" : "", on_device(set, result.device), prose(result.reason)));
        for (const Fact& fact : diagnosis_of(result))
            entry += fmt::format("  - {}: {}\n", fact.label, code(fact.text));
    }
    return section("### Failures\n\n", entries, failures_budget);
}

std::string changes_section(const ResultSet& set, const Comparison& comparison) {
    std::vector<std::string> entries;
    for (const Change& change : comparison.changes) {
        if (!is_news(change)) continue;
        entries.push_back(
            row({fmt::format("{0}{1}{0}", change.is_regression() ? "**" : "", to_string(change.finding)),
                 code_cell(change.id()) + remarks_on(change) + on_device(set, change.device),
                 prose(describe(change))}));
    }
    return fmt::format("### Against the baseline\n\n{}: {}.\n\n", conclusion_of(comparison),
                       describe_findings(comparison)) +
           section("| Finding | Result | Old → new, ratio (99% interval) |\n|---|---|---|\n", entries,
                   changes_budget);
}

std::string peers_section(const ResultSet& set, std::span<const Ranking> rankings) {
    std::vector<std::string> entries;
    for (const PeerScore& score : score_against_peers(rankings)) {
        entries.push_back(
            row({prose(score.operation + " " + score.variant) + on_device(set, score.device->name),
                 fmt::to_string(score.cases), format_ratio(score.geometric_mean), format_ratio(score.worst),
                 format_ratio(score.best)}));
    }
    return section(
        "### Best kernel against the best peer\n\n| Cases | Count | Geometric mean | Worst | Best |\n"
        "|---|--:|--:|--:|--:|\n",
        entries, peers_budget);
}

std::string models_section(const ResultSet& set, std::span<const Ranking> rankings) {
    std::vector<std::string> entries;
    for (TextTable& table : model_tables(rankings, set.devices.size() > 1, 5)) {
        std::string rule = "|---|";
        for (std::size_t column = 1; column < table.front().size(); ++column) rule += "--:|";
        for (std::vector<std::string>& cells : table) {
            std::ranges::transform(cells, cells.begin(), prose);
            entries.push_back(&cells == &table.front() ? "\n" + row(cells) + rule + "\n" : row(cells));
        }
    }
    return section("### Whole models\n", entries, models_budget);
}

std::string cases_section(const ResultSet& set, std::span<const Ranking> rankings) {
    std::vector<std::string> entries;
    for (const Ranking& ranking : rankings) {
        for (const Standing& standing : ranking) {
            if (!standing.is_best) continue;
            const Result& result = *standing.result;
            const Rates& rates = *standing.rates;
            std::vector<std::string> notes = standing.flags();
            if (standing.precision != Promise{})
                notes.push_back(fmt::format("{} precision", precision_name(standing.precision)));
            if (standing.speedup_over_tf32)
                notes.push_back(format_ratio(*standing.speedup_over_tf32) + " over the tf32 peer");
            entries.push_back(
                row({code_cell(result.problem.id) + on_device(set, result.device), code_cell(result.kernel),
                     format_time(rates.time_us), format_number(rates.tflops), format_number(rates.gbps),
                     rates.roofline_share ? format_share(*rates.roofline_share) : "",
                     standing.speedup ? format_ratio(*standing.speedup) : "",
                     fmt::to_string(fmt::join(notes, ", "))}));
        }
    }
    if (entries.empty()) return "";
    return section(
               "<details><summary>The fastest kernel for each case</summary>\n\n"
               "| Case | Kernel | Time | TFLOPS | GB/s | Roofline | Over peer | Notes "
               "|\n|---|---|--:|--:|--:|--:|--:|---|\n",
               entries, cases_budget) +
           "</details>\n";
}

}  // namespace

std::string to_markdown(const ResultSet& set, const GateDecision& decision) {
    const auto& comparison = set.comparison;
    const std::vector<Ranking> rankings = rank_cases(set);
    std::string text = "## nnbench: " + describe_verdicts(set);
    if (!decision.doubts.empty()) text += ". Not all was checked";
    if (comparison) text += ". " + conclusion_of(*comparison);
    text += "\n\n" + devices_section(set) + warnings_section(set, decision) + failures_section(set);
    if (comparison) text += changes_section(set, *comparison);
    return text + models_section(set, rankings) + peers_section(set, rankings) + cases_section(set, rankings);
}

}  // namespace nnbench
