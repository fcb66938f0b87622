#include "harness/suites/selection.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/suites/case_lists.hpp"
#include "harness/suites/identity.hpp"
#include "harness/suites/sweep.hpp"
#include "harness/suites/tensor_forms.hpp"

namespace nnbench {
namespace {

/// From the origins of the rows of other programs' lists to the files that the user named.
using ForeignRows = std::map<std::string, std::string>;

void note_skipped(SelectedCases& selected, const SkippedRows& rows) {
    selected.notes.push_back(fmt::format("{}: skipped {}: {}", rows.source, rows.count, rows.reason));
    selected.skipped.push_back(rows);
}

/// A file that gives repeats is a model, and its rows that name no other belong to it.
void name_model(CaseFile& file, const std::filesystem::path& path,
                std::span<const std::filesystem::path> all) {
    const auto has_repeats = [](const CaseRequest& request) {
        return request.cells.contains(repeats_column);
    };
    if (std::ranges::none_of(file.requests, has_repeats)) return;
    const bool has_namesake = std::ranges::any_of(all, [&](const std::filesystem::path& other) {
        return other != path && other.stem() == path.stem();
    });
    for (CaseRequest& request : file.requests)
        request.cells.emplace(model_column, has_namesake ? path : path.stem());
}

/// A file that is given twice is then known by one origin, and its repeats count once.
std::vector<std::filesystem::path> in_first_spelling(std::vector<std::filesystem::path> files) {
    std::map<std::filesystem::path, std::filesystem::path> spellings;
    for (std::filesystem::path& file : files) {
        std::error_code absent;
        const auto real = std::filesystem::canonical(file, absent);
        if (!absent) file = spellings.try_emplace(real, file).first->second;
    }
    return files;
}

/// The first `suite_rows` are those of built-in suites.
std::vector<CaseRequest> gather_requests(const CaseSelection& selection, const Registry& registry,
                                         SelectedCases& selected, ForeignRows& foreign,
                                         std::size_t& suite_rows) {
    std::vector<CaseRequest> requests;
    const auto add = [&](const std::string& source, CaseList&& list) {
        std::ranges::move(list.requests, std::back_inserter(requests));
        for (const auto& [reason, count] : list.skipped) note_skipped(selected, {source, reason, count});
    };
    for (const std::string& suite : selection.suites) add(suite, read_suite(suite, registry));
    suite_rows = requests.size();
    ModelOptions model = selection.model;
    model.keeps_dtype = !selection.dtype;
    auto unused = model.dimensions;
    const auto files = in_first_spelling(selection.files);
    for (const auto& path : files) {
        CaseFile file = read_case_file(path, registry, model);
        name_model(file, path, files);
        for (const std::string& name : file.dimensions) unused.erase(name);
        if (file.is_foreign) {
            for (const CaseRequest& request : file.requests) foreign.emplace(request.origin, path);
        }
        add(path, std::move(file));
    }
    if (!unused.empty())
        throw RequestError(fmt::format("--dim: no model has a symbolic axis {:?}", unused.begin()->first));
    for (const std::string& text : selection.specifications) requests.push_back(parse_specification(text));
    return requests;
}

void skip_foreign_cases(const CaseSelection& selection, const ForeignRows& foreign, SelectedCases& selected) {
    std::map<std::pair<std::string, std::string>, Index> counts;
    std::erase_if(selected.cases, [&](const SelectedCase& each) {
        const auto row = foreign.find(each.origin);
        const auto reason = row != foreign.end() ? selection.why_skip_foreign(each.problem) : std::nullopt;
        if (reason) ++counts[{row->second, *reason}];
        return reason.has_value();
    });
    for (const auto& [key, count] : counts) note_skipped(selected, {key.first, key.second, count});
}

[[noreturn]] void refuse_count(std::string_view origin, double count) {
    throw RequestError(
        fmt::format("{}: this asks for {:.0f} cases in all, and the limit is {}", origin, count, max_cases));
}

void add_random_cases(const Operation& operation, const CaseSelection& selection, const Registry& registry,
                      std::vector<SelectedCase>& cases) {
    Random random(Noise(selection.seed).stream("random cases").stream(operation.name()));
    const std::string origin = fmt::format("--random with --seed {}", selection.seed);
    const std::vector<DType> dtypes = SweptDTypes(selection.dtype, registry).of(operation);
    std::set<std::string> drawn;
    // A repeat is drawn again, but an operation may have fewer small cases than were asked for.
    for (Index tries = 20 * selection.random_count; tries > 0 && std::ssize(drawn) < selection.random_count;
         --tries) {
        Parameters parameters = operation.random_parameters(random);
        const DType dtype = dtypes[random.integer(0, std::ssize(dtypes) - 1)];
        const Layout layout = random.pick({Layout::first, Layout::last});
        Case problem = make_case(operation, std::move(parameters), dtype, layout);
        if (drawn.insert(problem.id()).second) cases.push_back({std::move(problem), origin});
    }
}

}  // namespace

SelectedCases select_cases(const CaseSelection& selection, const Registry& registry) {
    SelectedCases selected;
    ForeignRows foreign;
    std::size_t suite_rows = 0;
    const std::vector<CaseRequest> requests =
        gather_requests(selection, registry, selected, foreign, suite_rows);

    double count = static_cast<double>(selection.random_count) * std::ssize(registry.operations);
    if (count > max_cases) refuse_count("--random", count);
    std::vector<Sweep> sweeps;
    for (const CaseRequest& request : requests) {
        const SweptDTypes swept(selection.dtype, registry, sweeps.size() < suite_rows);
        count += sweeps.emplace_back(request, swept, registry).count();
        if (count > max_cases) refuse_count(request.origin, count);
    }

    for (const Sweep& sweep : sweeps) sweep.expand(selected.cases);
    if (const auto idle = std::ranges::count(sweeps, 0.0, &Sweep::count); idle > 0 && selection.dtype) {
        selected.notes.push_back(
            fmt::format("skipped {}: the dtype is not {}", idle, to_string(*selection.dtype)));
    }
    for (const auto& operation : registry.operations)
        add_random_cases(*operation, selection, registry, selected.cases);

    if (const auto repeats = merge_repeats(selected.cases); repeats > 0)
        selected.notes.push_back(fmt::format("merged {} repeated case{}", repeats, repeats == 1 ? "" : "s"));
    make_ids_distinct(selected.cases);
    add_tensor_forms(selected.cases, registry);
    // Last, so that no id depends on the device.
    if (selection.why_skip_foreign) skip_foreign_cases(selection, foreign, selected);
    if (selected.cases.empty()) {
        selected.notes.insert(selected.notes.begin(), "there is no case to run");
        throw RequestError(fmt::to_string(fmt::join(selected.notes, "\n  ")));
    }
    return selected;
}

}  // namespace nnbench
