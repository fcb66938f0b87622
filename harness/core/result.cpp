#include "harness/core/result.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "harness/core/names.hpp"
#include "harness/core/operation.hpp"

namespace nnbench {
namespace {

constexpr std::array<std::string_view, 5> verdict_names{"pass", "fail", "crash", "timeout", "unsupported"};

}  // namespace

std::string_view to_string(Verdict verdict) {
    return verdict_names.at(std::to_underlying(verdict));
}

Verdict parse_verdict(std::string_view text) {
    return static_cast<Verdict>(choose("verdict", text, verdict_names));
}

Index CaseRecord::repeats() const {
    Index total = 0;
    for (const auto& [model, count] : models) total += count;
    return models.empty() ? 1 : total;
}

CaseRecord record_of(const Case& problem) {
    return {.id = problem.id(),
            .operation = std::string(problem.operation->name()),
            .name = problem.name,
            .dtype = problem.dtype,
            .layout = problem.layout,
            .form = problem.form.suffix(),
            .parameters = problem.parameters,
            .flops = problem.flops,
            .bytes = problem.bytes(),
            .is_matrix_work = problem.is_matrix_work,
            .skippable_flops = problem.skippable_flops,
            .skippable_bytes = problem.skippable_bytes,
            .hazard = problem.hazard,
            .stands_in_for = problem.stands_in_for,
            .models = problem.models,
            .definition_digest = problem.operation->definition_digest()};
}

std::string UntriedHazards::of_row(std::string_view hazard, std::string_view row) {
    return fmt::format("{} ({})", hazard, row);
}

std::string UntriedHazards::of_variant(std::string_view variant) {
    return fmt::format("its variant \"{}\"", variant);
}

bool UntriedHazards::has(const CaseRecord& fitted) const {
    const std::string_view row = std::string_view(fitted.name).substr(0, fitted.name.find('@'));
    return std::ranges::contains(hazards, of_row(fitted.hazard, row)) ||
           std::ranges::contains(hazards, of_variant(fitted.hazard));
}

}  // namespace nnbench
