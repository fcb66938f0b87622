#include "reports/output.hpp"

#include "harness/core/files.hpp"
#include "reports/formats.hpp"
#include "reports/results_json.hpp"

namespace nnbench {

void write_reports(const ResultSet& set, const std::filesystem::path& folder, const GateDecision& decision) {
    write_file(folder / results_file::json, to_json(set));
    remove_results_file(folder, results_file::journal);
    write_file(folder / results_file::csv, to_csv(set, decision));
    write_file(folder / results_file::benchmark, to_benchmark_json(set, decision));
    write_file(folder / results_file::junit, to_junit(set, decision));
    write_file(folder / results_file::markdown, to_markdown(set, decision));
    write_file(folder / results_file::html, to_html(set, decision));
}

}  // namespace nnbench
