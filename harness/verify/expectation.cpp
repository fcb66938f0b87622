#include "harness/verify/expectation.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "harness/verify/pattern.hpp"

namespace nnbench {

Expectation::Expectation(Case problem, Trial trial, Tensors inputs, Noise noise)
    : problem_(std::move(problem)),
      trial_(std::move(trial)),
      inputs_(std::move(inputs)),
      reference_(problem_.operation->reference(problem_, inputs_, noise)) {
    for (const TensorSpec& spec : problem_.tensors) {
        const auto found = std::ranges::find(outputs(), spec.name, &Expected::tensor);
        if (spec.is_written() && (found == outputs().end() || found->values.empty())) {
            throw std::logic_error(
                fmt::format("the reference of {} leaves {} unchecked", problem_.id(), spec.name));
        }
    }
}

bool Expectation::is_sampled() const {
    return std::ranges::any_of(outputs(), [&](const Expected& output) {
        return std::ssize(output.values) < problem_.tensor(output.tensor).elements();
    });
}

const char* Expectation::check_name() const {
    if (trial_.kind == Trial::Kind::exact) return check::exact;
    return trial_.kind == Trial::Kind::hard ? check::hard_data : check::real_valued;
}

const Bounds& Expectation::bounds_for(Promise promise) {
    promise.deterministic = true;  // No bound depends on it.
    if (!bounds_.contains(promise)) bounds_.emplace(promise, reference_.bounds(promise, outputs()));
    return bounds_.at(promise);
}

void Expectation::prepare_bounds(const Promise& promise) {
    if (trial_.kind != Trial::Kind::exact) bounds_for(promise);
}

Judgement Expectation::judge(const Snapshots& actual, const Promise& promise) {
    Judgement judgement;
    for (std::size_t output = 0; output < outputs().size(); ++output) {
        const Snapshot& tensor = actual.at(outputs()[output].tensor);
        std::span<const float> bounds;
        if (trial_.kind != Trial::Kind::exact) bounds = bounds_for(promise).at(output);
        const Errors errors = compare_elements(tensor, outputs()[output], bounds);
        judgement.error_ratio = std::max(judgement.error_ratio, errors.worst_ratio);
        if (errors.wrong > 0 && !judgement.failure)
            judgement.failure = diagnose(tensor, output, bounds, promise);
    }
    return judgement;
}

Expectation* Expectation::next_step(const Snapshots& outputs, bool reuse) {
    if (reuse && next_) return next_.get();
    auto parameters = problem_.operation->next_step(problem_);
    if (!parameters) return nullptr;
    Tensors inputs;
    for (const auto& [name, tensor] : inputs_)
        inputs.emplace(name, outputs.contains(name) ? outputs.at(name).to_tensor() : tensor);
    next_ = std::make_unique<Expectation>(make_case(*problem_.operation, std::move(*parameters),
                                                    problem_.dtype, problem_.layout, problem_.name),
                                          Trial{fmt::format("consecutive step {}", step_ + 1)},
                                          std::move(inputs), Noise(step_));
    next_->step_ = step_ + 1;
    return next_.get();
}

Failure Expectation::diagnose(const Snapshot& actual, std::size_t output, std::span<const float> bounds,
                              const Promise& promise) {
    const auto before = inputs_.find(actual.spec().name);
    Pattern pattern(actual, before == inputs_.end() ? nullptr : &before->second);
    const Errors errors = compare_elements(actual, outputs()[output], bounds,
                                           [&](const WrongElement& element) { pattern.add(element); });

    std::vector<std::string> findings{pattern.values(), pattern.places()};
    // Lost precision makes small errors all over a tensor. Only ordinary data has bounds that can tell.
    if (trial_.kind == Trial::Kind::real && errors.wrong * 50 >= errors.checked &&
        pattern.relative_error() < 0.05) {
        findings.push_back(explain_by_precision(actual, output, promise));
    }
    std::erase(findings, "");
    return {
        .check = pattern.is_unwritten() ? check::memory : check_name(),
        .trial = trial_.name,
        .tensor = actual.spec().name,
        .wrong_elements = errors.wrong,
        .checked_elements = errors.checked,
        .worst = errors.worst,
        .pattern = findings.empty() ? "spread over the tensor" : fmt::to_string(fmt::join(findings, "; "))};
}

std::string Expectation::explain_by_precision(const Snapshot& actual, std::size_t output, Promise promise) {
    const Precision promised = promise.accumulate;
    for (const Precision weaker : {Precision::tf32, Precision::f16}) {
        if (weaker >= promised || (weaker == Precision::tf32 && problem_.dtype == DType::f16)) continue;
        promise.accumulate = weaker;
        if (compare_elements(actual, outputs()[output], bounds_for(promise).at(output)).wrong > 0) continue;
        return fmt::format("{}{}accumulated in f16", precision_finding,
                           weaker == Precision::tf32 ? "computed in TF32 or " : "");
    }
    return {};
}

}  // namespace nnbench
