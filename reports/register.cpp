#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>

#include <CLI/CLI.hpp>

#include "harness/core/error.hpp"
#include "harness/core/registry.hpp"
#include "reports/console.hpp"
#include "reports/describe.hpp"
#include "reports/merge.hpp"
#include "reports/output.hpp"
#include "reports/results_folder.hpp"
#include "reports/shards.hpp"

namespace nnbench {
namespace {

constexpr const char* report_description = "Merge result sets, and write their reports";
constexpr const char* compare_description = "Compare two result sets, and exit 1 on a regression";

/// False if the help was asked for, and has been printed.
bool parse(CLI::App& app, const std::vector<std::string>& arguments) {
    try {
        app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
        std::cout << app.help();
        return false;
    } catch (const CLI::ParseError& error) {
        throw RequestError(std::string(error.what()) + "; see " + app.get_name() + " --help");
    }
    return true;
}

/// "main" for runs/main, runs/main/results.json and runs/main.json.
std::string short_label(const std::filesystem::path& given) {
    const auto path = std::filesystem::absolute(given).lexically_normal();
    if (!path.has_filename() || path.filename() == results_file::json) return path.parent_path().filename();
    return path.extension() == ".json" ? path.stem() : path.filename();
}

std::vector<LabelledSet> load_labelled(const std::vector<std::string>& paths) {
    std::vector<LabelledSet> sets;
    std::multiset<std::string> labels;
    for (const std::string& path : paths) {
        ResultSet set = load_results(path);
        sets.push_back({.label = *labels.insert(short_label(path)), .set = std::move(set)});
    }
    for (std::size_t index = 0; index < sets.size(); ++index)
        if (labels.count(sets[index].label) > 1) sets[index].label = paths[index];
    return sets;
}

int run_report(const std::vector<std::string>& arguments, const Registry& /*registry*/) {
    CLI::App app(report_description, "nnbench report");
    std::vector<std::string> paths;
    // Not a run's default folder, whose measurements the merged set would replace.
    std::string folder = "nnbench-report";
    app.add_option("RESULTS", paths, "Folders that --out wrote, or their results.json")->required();
    app.add_option("--out", folder, "Where the reports go")->type_name("DIR")->capture_default_str();
    bool needs_whole = false;
    app.add_flag("--complete", needs_whole,
                 "Exit 2 if a shard is missing or of other cases, or a run is unfinished");
    app.footer("Examples:\n  nnbench report nnbench-results torch.json\n  nnbench report shard-* --out all");
    if (!parse(app, arguments)) return 0;

    const ResultSet set = merge(load_labelled(paths));
    if (set.results.empty()) throw RequestError("there are no results to report");
    write_reports(set, folder);
    print_results(std::cout, set);
    print_wrapped(std::cout, "Report: ", (std::filesystem::path(folder) / results_file::html).string());
    if (std::ranges::all_of(set.results,
                            [](const Result& each) { return each.verdict == Verdict::unsupported; }))
        throw RequestError("nothing was checked: every result is unsupported");
    if (const auto gaps = gaps_in(set); needs_whole && !gaps.empty()) throw RequestError(gaps.front());
    return std::ranges::any_of(set.results, &Result::is_failure) ? 1 : 0;
}

int run_compare(const std::vector<std::string>& arguments, const Registry& /*registry*/) {
    CLI::App app(compare_description, "nnbench compare");
    std::string old_path;
    std::string new_path;
    std::string folder;
    double threshold = default_threshold_percent;
    app.add_option("OLD", old_path, "The baseline: a folder that --out wrote, or its results.json")
        ->required();
    app.add_option("NEW", new_path, "The results to judge")->required();
    app.add_option("--threshold", threshold, "The slowdown that is a regression")
        ->type_name("PERCENT")
        ->capture_default_str();
    app.add_option("--out", folder, "Also write NEW's reports, with the comparison in them")
        ->type_name("DIR");
    app.footer("Example:\n  nnbench compare main-results nnbench-results --threshold 10");
    if (!parse(app, arguments)) return 0;

    if (!folder.empty()) protect_baseline(old_path, folder);
    const ResultSet old_set = load_results(old_path);
    const ResultSet new_set = load_results(new_path);
    const Comparison comparison = compare(old_set, new_set, threshold);
    if (!folder.empty()) write_reports(new_set, folder, &comparison);
    print_comparison(std::cout, comparison);
    if (!comparison.mismatches.empty()) throw RequestError(comparison.mismatches.front());
    return std::ranges::any_of(comparison.changes, &Change::is_regression) ? 1 : 0;
}

}  // namespace

void register_reports(Registry& registry) {
    registry.commands.push_back({"report", report_description, run_report});
    registry.commands.push_back({"compare", compare_description, run_compare});
}

}  // namespace nnbench
