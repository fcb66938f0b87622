#include <algorithm>
#include <map>
#include <ostream>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/comparison.hpp"
#include "reports/console.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

void print_change(std::ostream& out, const Change& change, bool name_device) {
    constexpr std::size_t name_width = 54;
    std::string name = printable(name_device ? change.id() + " on " + change.device : change.id());
    name += remarks_on(change);
    std::string lead = fmt::format("{:<10}", to_string(change.finding));
    if (!change.ratio || name.size() > name_width)
        print_wrapped(out, std::exchange(lead, std::string(lead.size(), ' ')), std::exchange(name, ""));
    if (const auto& ratio = change.ratio) {
        out << fmt::format("{}{:<{}} {:>8} {:>8} {:>7.3f}×  {:.3f} to {:.3f}\n", lead, name, name_width,
                           format_time(ratio->old_us), format_time(ratio->new_us), ratio->value, ratio->low,
                           ratio->high);
    }
    print_wrapped(out, std::string(lead.size() + 2, ' '), change.detail);
}

}  // namespace

bool is_news(const Change& change) {
    return change.severity != Severity::none || change.finding < Finding::same;
}

std::string remarks_on(const Change& change) {
    return change.is_peer ? " (peer)" : change.allowed ? " (allowed)" : "";
}

std::string describe(const Change& change) {
    const auto& ratio = change.ratio;
    if (!ratio) return change.detail;
    return fmt::format("{} → {}, {:.3f}× ({:.3f} to {:.3f}){}{}", format_time(ratio->old_us),
                       format_time(ratio->new_us), ratio->value, ratio->low, ratio->high,
                       change.detail.empty() ? "" : ", ", change.detail);
}

std::string describe_findings(const Comparison& comparison) {
    std::map<Finding, std::size_t> counts;
    for (const Change& change : comparison.changes) ++counts[change.finding];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [finding, count] : counts)
        parts.push_back(fmt::format("{} {}", count, to_string(finding)));
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string conclusion_of(const Comparison& comparison) {
    const auto count =
        static_cast<std::size_t>(std::ranges::count_if(comparison.changes, &Change::is_regression));
    if (!comparison.mismatches.empty()) return "The runs cannot be compared";
    return fmt::format("{} at a threshold of {:g}%",
                       count == 0 ? "No regression" : counted(count, "regression"),
                       comparison.threshold_percent);
}

void print_comparison(std::ostream& out, const Comparison& comparison) {
    std::set<std::string_view> devices;
    for (const Change& change : comparison.changes) devices.insert(change.device);
    out << fmt::format("\n{:<10}{:<54} {:>8} {:>8} {:>8}  {}\n", "finding", "result", "old", "new", "new/old",
                       "99% interval");
    // Regressions come last, where the eye lands.
    for (const Change& change : std::views::reverse(comparison.changes)) {
        if (is_news(change) || change.ratio) print_change(out, change, devices.size() > 1);
    }
    out << '\n';
    for (const std::string& warning : comparison.warnings) print_wrapped(out, "", warning);
    print_wrapped(out, "", fmt::format("{}: {}", conclusion_of(comparison), describe_findings(comparison)));
    out.flush();
}

}  // namespace nnbench
