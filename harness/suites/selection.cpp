#include "harness/suites/selection.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/suites/case_lists.hpp"
#include "harness/suites/identity.hpp"
#include "harness/suites/sweep.hpp"

namespace nnbench {
namespace {

std::vector<CaseRequest> gather_requests(const CaseSelection& selection, const Registry& registry,
                                         SelectedCases& selected) {
    std::vector<CaseRequest> requests;
    const auto add = [&](std::string_view source, CaseList list) {
        std::ranges::move(list.requests, std::back_inserter(requests));
        for (const auto& [reason, count] : list.skipped) {
            selected.notes.push_back(fmt::format("{}: skipped {}: {}", source, count, reason));
            selected.skipped.push_back({std::string(source), reason, count});
        }
    };
    for (const std::string& suite : selection.suites) add(suite, read_suite(suite, registry));
    for (const auto& file : selection.files) add(file.string(), read_case_file(file, registry));
    for (const std::string& text : selection.specifications) requests.push_back(parse_specification(text));
    return requests;
}

[[noreturn]] void refuse_count(std::string_view origin, double count) {
    throw RequestError(
        fmt::format("{}: this asks for {:.0f} cases in all, and the limit is {}", origin, count, max_cases));
}

void add_random_cases(const Operation& operation, const CaseSelection& selection,
                      std::vector<SelectedCase>& cases) {
    Random random(Noise(selection.seed).stream("random cases").stream(operation.name()));
    const std::string origin = fmt::format("--random with --seed {}", selection.seed);
    std::set<std::string> drawn;
    // A repeat is drawn again, but an operation may have fewer small cases than were asked for.
    for (Index tries = 20 * selection.random_count; tries > 0 && std::ssize(drawn) < selection.random_count;
         --tries) {
        Parameters parameters = operation.random_parameters(random);
        const DType dtype = selection.dtype.value_or(random.pick({DType::f16, DType::f32}));
        const Layout layout = random.pick({Layout::first, Layout::last});
        Case problem = make_case(operation, std::move(parameters), dtype, layout);
        if (drawn.insert(problem.id()).second) cases.push_back({std::move(problem), origin});
    }
}

}  // namespace

SelectedCases select_cases(const CaseSelection& selection, const Registry& registry) {
    SelectedCases selected;
    const std::vector<CaseRequest> requests = gather_requests(selection, registry, selected);

    double count = static_cast<double>(selection.random_count) * std::ssize(registry.operations);
    if (count > max_cases) refuse_count("--random", count);
    std::vector<Sweep> sweeps;
    for (const CaseRequest& request : requests) {
        count += sweeps.emplace_back(request, selection.dtype, registry).count();
        if (count > max_cases) refuse_count(request.origin, count);
    }

    for (const Sweep& sweep : sweeps) sweep.expand(selected.cases);
    if (const auto idle = std::ranges::count(sweeps, 0.0, &Sweep::count); idle > 0 && selection.dtype) {
        selected.notes.push_back(
            fmt::format("skipped {}: the dtype is not {}", idle, to_string(*selection.dtype)));
    }
    for (const auto& operation : registry.operations) add_random_cases(*operation, selection, selected.cases);

    if (const auto repeats = merge_repeats(selected.cases); repeats > 0)
        selected.notes.push_back(fmt::format("merged {} repeated case{}", repeats, repeats == 1 ? "" : "s"));
    make_ids_distinct(selected.cases);
    if (selected.cases.empty()) {
        selected.notes.insert(selected.notes.begin(), "there is no case to run");
        throw RequestError(fmt::to_string(fmt::join(selected.notes, "\n  ")));
    }
    return selected;
}

}  // namespace nnbench
