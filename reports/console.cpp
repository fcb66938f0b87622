#include "reports/console.hpp"

#include <algorithm>
#include <map>
#include <ostream>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "reports/console_ranking.hpp"
#include "reports/describe.hpp"
#include "reports/model_totals.hpp"
#include "reports/notes.hpp"
#include "reports/ranking.hpp"
#include "reports/repeated_refusals.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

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
    RepeatedRefusals refusals;
    for (const Ranking& ranking : rank_cases(set)) {
        std::vector<const Result*> results;
        for (const Standing& standing : ranking) results.push_back(standing.result);
        if (!refusals.leave_out(out, results)) print_ranking(out, ranking, set.devices.size() > 1);
    }
    print_summary(out, set);
}

}  // namespace nnbench
