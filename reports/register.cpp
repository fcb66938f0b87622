#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/registry.hpp"
#include "harness/io/arguments.hpp"
#include "reports/allow.hpp"
#include "reports/comparison.hpp"
#include "reports/console.hpp"
#include "reports/gate_options.hpp"
#include "reports/merge.hpp"
#include "reports/output.hpp"
#include "reports/output_folder.hpp"
#include "reports/results_folder.hpp"

namespace nnbench {
namespace {

constexpr const char* report_description = "Merge result sets, and write their reports";
constexpr const char* compare_description = "Compare two result sets, and exit 1 on a regression";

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

bool is_stored_in(const std::filesystem::path& results, const std::filesystem::path& folder) {
    // The folder may be spelled through one that is not there yet.
    std::error_code absent;
    const auto stored = std::filesystem::weakly_canonical(folder, absent) / results_file::json;
    return std::filesystem::equivalent(results_json_of(results), stored, absent);
}

/// Reports can be made again from results.json only if it has all that they show.
void refuse_to_drop_comparison(const ResultSet& set, const std::filesystem::path& folder) {
    const auto summary = folder / results_file::markdown;
    if (set.comparison || !std::filesystem::exists(summary) ||
        !read_file(summary, max_index).contains("\n### Against the baseline\n"))
        return;
    throw RequestError(fmt::format(
        "{} shows a comparison with a baseline that results.json does not hold; give another --out",
        summary.string()));
}

int run_report(const std::vector<std::string>& arguments, const Registry& /*registry*/) {
    CLI::App app(report_description, "nnbench report");
    std::vector<std::string> paths;
    // Not a run's default folder, whose measurements the merged set would replace.
    std::string folder = "nnbench-report";
    app.add_option("RESULTS", paths, "Folders that --out wrote, or their results.json")->required();
    app.add_option("--out", folder, "Where the reports go")->type_name("DIR")->capture_default_str();
    GateOptions gate;
    add_gate_options(app, gate);
    app.footer("Examples:\n  nnbench report nnbench-results other-card\n  nnbench report shard-* --out all");
    if (!parse_arguments(app, arguments)) return 0;

    // Before the folder is made, so that a mistyped input leaves nothing behind.
    ResultSet set = merge(load_labelled(paths));
    const bool is_in_place = paths.size() == 1 && is_stored_in(paths.front(), folder);
    std::vector<InputFile> inputs;
    if (!is_in_place) {
        for (const std::string& path : paths) inputs.push_back({results_json_of(path)});
    }
    OutputFolder output(folder, inputs);
    if (is_in_place) {
        // A run may have written more before the lock was free.
        set = load_results(folder);
        refuse_to_drop_comparison(set, folder);
    }

    allow(set, gate.allow);
    const GateDecision decision = decide(set, gate.rules);
    // A new --allow changes the record, so the one before it is kept.
    const bool is_same_record = is_in_place && gate.allow.empty();
    if (is_same_record) write_reports(set, folder, decision);
    const bool is_written = is_same_record || output.publish(set, decision);
    print_results(std::cout, set);
    if (set.comparison) print_comparison(std::cout, *set.comparison);
    if (is_written)
        print_wrapped(std::cout, "Report: ", (std::filesystem::path(folder) / results_file::html).string());
    return conclude(decision);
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
        ->check(plain_number())
        ->capture_default_str();
    app.add_option("--out", folder, "Also write NEW's reports, with the comparison in them")
        ->type_name("DIR");
    GateOptions gate{.rules = {.counts_only_new_failures = true}};
    add_gate_options(app, gate);
    app.footer("Example:\n  nnbench compare main-results nnbench-results --threshold 10");
    if (!parse_arguments(app, arguments)) return 0;

    const ResultSet old_set = load_results(old_path);
    ResultSet set = load_results(new_path);
    set.comparison = compare(old_set, set, threshold);
    allow(set, set.allow);
    allow(set, gate.allow);
    const GateDecision decision = decide(set, gate.rules);
    if (!folder.empty()) {
        std::vector<InputFile> inputs{{results_json_of(old_path), "baseline"}};
        if (!is_stored_in(new_path, folder)) inputs.push_back({results_json_of(new_path)});
        OutputFolder(folder, inputs).publish(set, decision);
    }
    print_notes(std::cout, set);
    print_comparison(std::cout, *set.comparison);
    return conclude(decision);
}

}  // namespace

void register_reports(Registry& registry) {
    registry.commands.push_back({"report", report_description, run_report});
    registry.commands.push_back({"compare", compare_description, run_compare});
}

}  // namespace nnbench
