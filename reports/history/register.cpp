#include <algorithm>
#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "harness/core/files.hpp"
#include "harness/core/registry.hpp"
#include "harness/io/arguments.hpp"
#include "harness/io/overwrite.hpp"
#include "reports/console.hpp"
#include "reports/history/history.hpp"
#include "reports/html_page.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

using Json = nlohmann::json;

constexpr const char* history_description =
    "Draw each result's time over many runs, with its steps and drifts";
constexpr const char* history_title = "history";

Json trend_json(const Trend& trend, const History& history) {
    Json changes = Json::array();
    for (const TrendChange& change : trend.changes) {
        changes.push_back(Json{{"kind", change.kind == TrendChange::Kind::step ? "step" : "drift"},
                               {"first", change.first},
                               {"last", change.last},
                               {"isSlower", change.ratio > 1},
                               {"text", printable(describe(change, history))}});
    }
    // Whole nanoseconds keep the page small.
    Json times = Json::array();
    for (const double time : trend.times_us) times.push_back(std::llround(std::min(time, 1e12) * 1000));
    return {{"id", printable(trend.id)},         {"device", printable(trend.device)},
            {"remark", printable(trend.remark)}, {"nanoseconds", times},
            {"failures", trend.failures},        {"changes", changes}};
}

std::string history_page(const History& history, const std::string& summary) {
    Json revisions = Json::array();
    for (const auto& [label, date] : history.revisions)
        revisions.push_back(Json{
            {"label", printable(label)}, {"name", printable(abbreviated(label))}, {"date", printable(date)}});
    Json trends = Json::array();
    for (const Trend& trend : history.trends) trends.push_back(trend_json(trend, history));
    return offline_page(history_title, render_template("history.html", {{"summary", summary}}),
                        {{"revisions", revisions}, {"trends", trends}},
                        {"page.css", "charts.css", "history.css", "common.js", "history.js"});
}

int run_history(const std::vector<std::string>& arguments, const Registry& /*registry*/) {
    CLI::App app(history_description, "nnbench history");
    std::vector<std::string> paths;
    std::string folder = "nnbench-history";
    double threshold = 2;
    app.add_option("RESULTS", paths, "Folders that --out wrote, or their results.json")->required();
    app.add_option("--out", folder, "Where history.html goes")->type_name("DIR")->capture_default_str();
    app.add_option("--threshold", threshold, "The least change to mark")
        ->type_name("PERCENT")
        ->check(plain_number())
        ->capture_default_str();
    app.footer("Example:\n  nnbench history runs/* --out trends");
    if (!parse_arguments(app, arguments)) return 0;

    const History history = load_history(paths, threshold);
    const auto marked =
        std::ranges::count_if(history.trends, [](const Trend& trend) { return !trend.changes.empty(); });
    const std::string summary =
        fmt::format("{} over {}; {} changed by more than {}%", counted(history.trends.size(), "result"),
                    counted(history.revisions.size(), "label"), marked, threshold);
    const auto page = std::filesystem::path(folder) / "history.html";
    if (is_taken(page) &&
        !read_file(page, max_index).contains(fmt::format("<title>nnbench: {}<", history_title)))
        refuse_foreign_file(page, "--out");
    write_file(page, history_page(history, summary));

    for (const Trend& trend : history.trends) {
        if (trend.changes.empty()) continue;
        print_wrapped(std::cout, "",
                      fmt::format("{} on {}{}{}", trend.id, trend.device, trend.remark.empty() ? "" : ", ",
                                  trend.remark));
        for (const TrendChange& change : trend.changes)
            print_wrapped(std::cout, "  ", describe(change, history));
    }
    std::cout << summary << ".\n";
    print_wrapped(std::cout, "Report: ", page.string());
    return 0;
}

}  // namespace

void register_reports_history(Registry& registry) {
    registry.commands.push_back({"history", history_description, run_history});
}

}  // namespace nnbench
