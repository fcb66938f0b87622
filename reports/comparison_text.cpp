#include <algorithm>
#include <array>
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
    std::string name = printable(name_device ? change.id + " on " + change.device : change.id);
    if (change.is_peer) name += " (peer)";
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

std::string_view to_string(Finding finding) {
    constexpr std::array<std::string_view, 12> names{"broken",    "slower", "failing", "missing",
                                                     "redefined", "fixed",  "faster",  "undecided",
                                                     "added",     "same",   "untimed", "unsupported"};
    return names.at(std::to_underlying(finding));
}

std::string describe(const Change& change) {
    const auto& ratio = change.ratio;
    if (!ratio) return change.detail;
    return fmt::format("{} → {}, {:.3f}× ({:.3f} to {:.3f}){}{}", format_time(ratio->old_us),
                       format_time(ratio->new_us), ratio->value, ratio->low, ratio->high,
                       change.detail.empty() ? "" : ", ", change.detail);
}

std::string Comparison::describe_findings() const {
    std::map<Finding, std::size_t> counts;
    for (const Change& change : changes) ++counts[change.finding];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [finding, count] : counts)
        parts.push_back(fmt::format("{} {}", count, to_string(finding)));
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string Comparison::conclusion() const {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(changes, &Change::is_regression));
    return fmt::format("{} at a threshold of {:g}%",
                       count == 0 ? "No regression" : counted(count, "regression"), threshold_percent);
}

void print_comparison(std::ostream& out, const Comparison& comparison) {
    std::set<std::string_view> devices;
    for (const Change& change : comparison.changes) devices.insert(change.device);
    out << fmt::format("\n{:<10}{:<54} {:>8} {:>8} {:>8}  {}\n", "finding", "result", "old", "new", "new/old",
                       "99% interval");
    // Regressions come last, where the eye lands.
    for (const Change& change : std::views::reverse(comparison.changes)) {
        if (change.finding != Finding::unsupported && change.finding != Finding::untimed)
            print_change(out, change, devices.size() > 1);
    }
    out << '\n';
    for (const std::string& warning : comparison.warnings) print_wrapped(out, "", warning);
    print_wrapped(out, "", fmt::format("{}: {}", comparison.conclusion(), comparison.describe_findings()));
    out.flush();
}

}  // namespace nnbench
