#include "reports/console.hpp"

#include <algorithm>
#include <map>
#include <ostream>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/describe.hpp"
#include "reports/model_totals.hpp"
#include "reports/notes.hpp"
#include "reports/profile_text.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

constexpr std::size_t kernel_width = 34;
/// There is room to say all of so many.
constexpr std::size_t few_kernels = 2;

struct Row {
    std::string mark, kernel, verdict, time, tflops, gbps, roofline, speedup, error, over_tf32, flags;
};

void print_row(std::ostream& out, Row row) {
    if (row.kernel.size() > kernel_width) {
        out << fmt::format("{:<2}{}\n", row.mark, row.kernel);
        row.mark = row.kernel = "";
    }
    std::string line = fmt::format("{:<2}{:<{}} {:<7} {:>8} {:>7} {:>7} {:>5} {:>7} {:>7}", row.mark,
                                   row.kernel, kernel_width, row.verdict, row.time, row.tflops, row.gbps,
                                   row.roofline, row.speedup, row.error);
    if (!row.over_tf32.empty()) line += fmt::format(" {:>7}", row.over_tf32);
    if (line.size() + 2 + row.flags.size() <= console_width) line += "  " + std::exchange(row.flags, "");
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    if (!row.flags.empty()) out << fmt::format("{:>{}}\n", row.flags, console_width);
}

Row row_of(const Standing& standing) {
    const Result& result = *standing.result;
    Row row{.mark = standing.is_best ? "*" : "",
            .kernel = printable(result.kernel),
            .verdict = std::string(to_string(result.verdict)),
            .flags = fmt::to_string(fmt::join(standing.flags(), ", "))};
    if (const auto& rates = standing.rates) {
        row.time = format_time(rates->time_us);
        row.tflops = format_number(rates->tflops);
        row.gbps = format_number(rates->gbps);
        if (rates->roofline_share) row.roofline = format_share(*rates->roofline_share);
    }
    if (standing.speedup) row.speedup = format_ratio(*standing.speedup);
    if (standing.speedup_over_tf32) row.over_tf32 = format_ratio(*standing.speedup_over_tf32);
    if (result.error_ratio) row.error = fmt::format("{:.2g}", *result.error_ratio);
    return row;
}

void print_facts(std::ostream& out, const std::vector<Fact>& facts) {
    for (const auto& [label, text] : facts) {
        // The case's heading has it.
        if (label == "hazard") continue;
        const std::string lead = fmt::format("      {:<11}", label + ":");
        // A command stays on one line, to be pasted.
        if (label == "reproduce" || label == "profile") {
            out << lead << printable(text) << '\n';
        } else {
            print_wrapped(out, lead, text);
        }
    }
}

/// Most built-in kernels are for a few kinds of shape, so beside others that ran they are only counted.
void print_unsupported(std::ostream& out, const Ranking& ranking) {
    std::map<std::string, std::vector<std::string>> by_reason;
    const auto is_other = [](const Standing& standing) {
        return standing.result->verdict == Verdict::unsupported && !standing.result->is_user;
    };
    const std::size_t others = std::ranges::count_if(ranking, is_other);
    const bool only_counts = others > few_kernels && ranking.front().result->verdict != Verdict::unsupported;
    for (const Standing& standing : ranking) {
        const Result& result = *standing.result;
        if (result.verdict == Verdict::unsupported && !(only_counts && is_other(standing)))
            by_reason[result.reason].push_back(result.kernel);
    }
    for (const auto& [reason, kernels] : by_reason)
        print_wrapped(out, "  unsupported: ", fmt::format("{} ({})", fmt::join(kernels, ", "), reason));
    if (only_counts) out << fmt::format("  unsupported: {} other kernels; the reports say why\n", others);
}

void print_ranking(std::ostream& out, const Ranking& ranking, bool name_device) {
    const CaseRecord& problem = ranking.front().result->problem;
    const std::string device = name_device ? " on " + describe(*ranking.front().device) : "";
    out << '\n';
    print_wrapped(out, "",
                  fmt::format("{}{}  {}", printable(problem.id), device, describe(problem.parameters)));
    if (!problem.hazard.empty()) print_wrapped(out, "  probes: ", describe_hazard(problem));

    const auto any = [&](auto member) {
        return std::ranges::any_of(ranking, [&](const Standing& each) { return (each.*member).has_value(); });
    };
    Row header{.kernel = "kernel", .verdict = "verdict", .error = "error"};
    if (any(&Standing::rates))
        header = {"", "kernel", "verdict", "time", "TFLOPS", "GB/s", "roof", "", "error"};
    if (any(&Standing::speedup)) header.speedup = "vs peer";
    if (any(&Standing::speedup_over_tf32)) header.over_tf32 = "vs tf32";
    if (ranking.front().result->verdict != Verdict::unsupported) print_row(out, header);

    Promise precision;
    for (const Standing& standing : ranking) {
        const Result& result = *standing.result;
        if (result.verdict == Verdict::unsupported) continue;
        if (result.verdict == Verdict::pass &&
            std::exchange(precision, standing.precision) != standing.precision)
            out << fmt::format("  ranked apart, at {} precision:\n", precision_name(precision));
        print_row(out, row_of(standing));
        if (result.verdict != Verdict::pass) {
            print_wrapped(out, "      ", result.reason);
            print_facts(out, diagnosis_of(result));
        } else if ((result.profile || result.versus) && (result.is_user || ranking.size() <= few_kernels)) {
            print_facts(out, profile_facts(standing));
        }
    }
    print_unsupported(out, ranking);
}

void print_peer_scores(std::ostream& out, std::span<const Ranking> rankings) {
    const DeviceRecord* device = nullptr;
    for (const PeerScore& score : score_against_peers(rankings)) {
        if (std::exchange(device, score.device) != score.device)
            print_wrapped(out, "",
                          fmt::format("Best kernel against the best peer on {}:", describe(*device)));
        out << fmt::format("  {:<{}} {:>10}   geometric mean {:5.2f}×   worst {:5.2f}×   best {:5.2f}×\n",
                           printable(score.operation + " " + score.variant), kernel_width,
                           counted(score.cases, "case"), score.geometric_mean, score.worst, score.best);
    }
}

void print_table(std::ostream& out, const TextTable& table) {
    std::vector<std::size_t> widths(table.front().size());
    for (const auto& row : table) {
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    for (const auto& row : table) {
        out << fmt::format("{:<{}}", row.front(), widths.front());
        for (std::size_t column = 1; column < row.size(); ++column)
            out << fmt::format("  {:>{}}", row[column], widths[column]);
        out << '\n';
    }
    out << '\n';
}

void print_legend(std::ostream& out, std::span<const Ranking> rankings) {
    const std::map<std::string, std::string_view> meanings{
        {"impossible rate", "faster than the measured limits allow, so it is not ranked"},
        {"allowed", "--allow names it, so it does not count against the exit status"},
        {"noisy", "the median's interval was still wide at the time limit"},
        {"throttled", "the card held its clock down during the samples"},
        {"sampled", "too large for a reference of every element, so a sample was checked"},
        {"graph", "a function's work, captured once and replayed, so without the host's gaps"},
        {"eager", "a function that cannot be captured; the time may include gaps between its launches"},
        {"host clock", "a function that runs on the host, timed by the host's clock"},
        {"timed outside", "timed by another program, and not checked by nnbench"},
        {"effective FLOPs", "counted as for the plain algorithm, so the roofline can be passed"}};
    std::set<std::string> seen;
    bool any_timed = false;
    for (const Ranking& ranking : rankings) {
        for (const Standing& standing : ranking) {
            any_timed = any_timed || standing.rates;
            for (const std::string& flag : standing.flags()) seen.insert(flag);
        }
    }
    if (any_timed) out << "*: the fastest.  roof: share of the measured roofline.  ";
    out << "error: the worst error over its bound.\n";
    for (const std::string& flag : seen) out << fmt::format("{}: {}.\n", flag, meanings.at(flag));
}

}  // namespace

void print_wrapped(std::ostream& out, std::string_view lead, std::string_view text) {
    std::string margin(lead);
    for (const std::string& line : wrap(text, console_width - std::min(lead.size(), console_width / 2)))
        out << std::exchange(margin, std::string(lead.size(), ' ')) << line << '\n';
}

void print_device(std::ostream& out, const DeviceRecord& device) {
    print_wrapped(out, "Device: ", device.name);
    if (device.is_cpu) out << "  This device is a CPU: its times say nothing about a GPU.\n";
    for (const auto& [api, driver] : device.drivers)
        print_wrapped(out, fmt::format("  {} driver: ", printable(api)), driver);
    for (const auto& [api, limits] : device.limits)
        print_wrapped(out, fmt::format("  {} limits: ", printable(api)), describe(limits));
    out.flush();
}

void print_case(std::ostream& out, std::span<const Result> of_one_case, const DeviceRecord& device,
                bool cold_cache) {
    if (of_one_case.empty()) return;
    std::vector<const Result*> results;
    for (const Result& result : of_one_case) results.push_back(&result);
    print_ranking(out, rank_case(results, device, cold_cache), false);
    out.flush();
}

void print_notes(std::ostream& out, const ResultSet& set) {
    for (const std::string& note : notes_of(set)) print_wrapped(out, "", note);
}

void print_summary(std::ostream& out, const ResultSet& set) {
    constexpr std::size_t most_listed = 20;
    const std::vector<Ranking> rankings = rank_cases(set);
    out << '\n';
    if (!rankings.empty()) print_legend(out, rankings);
    print_peer_scores(out, rankings);
    for (const TextTable& table : model_tables(rankings, set.devices.size() > 1, 5)) print_table(out, table);
    print_notes(out, set);

    std::size_t failures = 0;
    std::set<std::string_view> cases;
    for (const Result& result : set.results) {
        cases.insert(result.problem.id);
        if (!result.is_failure() || ++failures > most_listed) continue;
        const std::string device = set.devices.size() > 1 ? " on " + result.device : "";
        print_wrapped(out, fmt::format("{:<9}", to_string(result.verdict)),
                      printable(result.id() + device + (result.allowed ? " (allowed)" : "")));
    }
    if (failures > most_listed) out << fmt::format("and {} more\n", failures - most_listed);
    print_wrapped(out, "", fmt::format("{}: {}", counted(cases.size(), "case"), describe_verdicts(set)));
    out.flush();
}

void print_results(std::ostream& out, const ResultSet& set) {
    for (const DeviceRecord& device : set.devices) print_device(out, device);
    for (const Ranking& ranking : rank_cases(set)) print_ranking(out, ranking, set.devices.size() > 1);
    print_summary(out, set);
}

}  // namespace nnbench
