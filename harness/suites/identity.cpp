#include "harness/suites/identity.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {
namespace {

/// Leaves room in a file name of 255 bytes for the keys that may be appended.
constexpr std::size_t max_name_bytes = 120;

bool is_utf8(const std::string& text) {
    try {
        static_cast<void>(std::filesystem::path(text).u32string());
        return true;
    } catch (const std::filesystem::filesystem_error&) {
        return false;
    }
}

bool is_unnamed(const Case& problem) {
    return problem.name ==
           make_case(*problem.operation, problem.parameters, problem.dtype, problem.layout).name;
}

void append_differing_keys(const std::vector<Case*>& namesakes) {
    const Case& first = *namesakes.front();
    for (const Key& key : first.operation->keys()) {
        const auto value_in = [&](const Case* problem) { return problem->parameters.find(key.name)->second; };
        const auto matches_first = [&](const Case* other) { return value_in(other) == value_in(&first); };
        if (std::ranges::all_of(namesakes, matches_first)) continue;
        for (Case* problem : namesakes) problem->name += fmt::format("-{}{}", key.name, value_in(problem));
    }
}

}  // namespace

std::string case_name(std::string_view text) {
    std::string name(text);
    if (name.size() > max_name_bytes)
        throw RequestError(
            fmt::format("the name has {} bytes, and the limit is {}", name.size(), max_name_bytes));
    if (!is_utf8(name)) throw RequestError("the name is not UTF-8; save the file in that encoding");
    if (name == "." || name == "..") std::ranges::fill(name, '_');
    const auto is_unfit = [](unsigned char letter) {
        return letter < ' ' || letter == 0x7f || letter == '/';
    };
    std::ranges::replace_if(name, is_unfit, '_');
    return name;
}

std::size_t merge_repeats(std::vector<SelectedCase>& cases) {
    std::map<std::string, std::string> first_names;
    for (const auto& [problem, origin] : cases) {
        if (!is_unnamed(problem)) first_names.emplace(problem.specification(), problem.name);
    }
    std::map<std::pair<std::string, std::string>, std::size_t> places;
    // A list that is given twice runs its layers no more often.
    std::set<std::pair<std::size_t, std::string>> counted;
    std::vector<SelectedCase> kept;
    for (SelectedCase& selected : cases) {
        Case& problem = selected.problem;
        const std::string specification = problem.specification();
        const auto named = first_names.find(specification);
        if (named != first_names.end() && is_unnamed(problem)) problem.name = named->second;
        const auto [place, is_new] = places.try_emplace({specification, problem.name}, kept.size());
        if (!counted.emplace(place->second, selected.origin).second) continue;
        if (is_new) {
            kept.push_back(std::move(selected));
            continue;
        }
        for (const auto& [model, repeats] : problem.models)
            kept[place->second].problem.models[model] += repeats;
    }
    cases.swap(kept);
    return kept.size() - cases.size();
}

void make_ids_distinct(std::vector<SelectedCase>& cases) {
    // A longer name may be one that a third case already has, or that the same case has in another row.
    for (bool renamed = true; renamed;) {
        renamed = false;
        std::map<std::string, std::vector<Case*>> by_id;
        for (SelectedCase& selected : cases) by_id[selected.problem.id()].push_back(&selected.problem);
        for (const auto& [id, namesakes] : by_id) {
            if (namesakes.size() == 1) continue;
            append_differing_keys(namesakes);
            renamed = true;
        }
        if (renamed) merge_repeats(cases);
    }
}

}  // namespace nnbench
