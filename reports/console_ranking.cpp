#include "reports/console_ranking.hpp"

#include <algorithm>
#include <map>
#include <ostream>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/console.hpp"
#include "reports/describe.hpp"
#include "reports/profile_text.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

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

}  // namespace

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

}  // namespace nnbench
