#include "harness/verify/expectation.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/verify/lost_precision.hpp"
#include "harness/verify/pattern.hpp"

namespace nnbench {
namespace {

/// Lost precision makes small errors all over a tensor. One of 16 bits hides most of them in its own
/// rounding.
bool looks_like_rounding(const Pattern& pattern, const Errors& errors, DType dtype) {
    return errors.wrong * (format_of(dtype).holds(format_of(DType::f32)) ? 2 : 50) >= errors.checked &&
           pattern.relative_error() < 0.05;
}

bool is_finite(const Snapshot& tensor) {
    std::atomic<bool> all_finite = true;
    parallel_for(tensor.spec().elements(), element_grain, [&](Index begin, Index end) {
        std::vector<double> values(end - begin);
        tensor.load(begin, values);
        if (std::ranges::count_if(values, [](double value) { return !std::isfinite(value); }) > 0)
            all_finite = false;
    });
    return all_finite;
}

}  // namespace

Expectation::Expectation(Case problem, Trial trial, Tensors inputs, Noise noise, VariationKind timed_kind)
    : problem_(std::move(problem)),
      trial_(std::move(trial)),
      inputs_(std::move(inputs)),
      reference_(problem_.operation->reference(problem_, inputs_, noise)),
      timed_variation_{std::random_device()(), timed_kind} {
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

std::span<const float> Expectation::bounds_of(std::size_t output, const Promise& promise) {
    if (trial_.kind == Trial::Kind::exact) return {};
    return bounds_for(promise).at(output);
}

bool Expectation::admits_zeros(std::size_t output, const Promise& promise) {
    return admits_zeros(output, {0, std::ssize(outputs()[output].values)}, promise);
}

bool Expectation::admits_zeros(std::size_t output, IndexRange part, const Promise& promise) {
    const HostArray<double>& values = outputs()[output].values;
    const std::span<const float> bounds = bounds_of(output, promise);
    for (Index at = part.begin; at < part.end; ++at) {
        if (std::abs(values[at]) > (bounds.empty() ? 0 : bounds[at])) return false;
    }
    return true;
}

Judgement Expectation::judge(const Snapshots& actual, const Promise& promise) {
    Judgement judgement;
    std::vector<std::size_t> wrong;
    for (std::size_t output = 0; output < outputs().size(); ++output) {
        const Expected& expected = outputs()[output];
        const auto found = actual.find(expected.tensor);
        if (found == actual.end()) continue;
        const auto& [name, tensor] = *found;
        if (exactly_right_.contains(name) && tensor.is_copy_of(exactly_right_.at(name))) continue;
        const Errors errors = compare_elements(tensor, expected, bounds_of(output, promise));
        judgement.error_ratio = std::max(judgement.error_ratio, errors.worst_ratio);
        if (errors.wrong > 0) {
            wrong.push_back(output);
        } else if (trial_.kind == Trial::Kind::exact) {
            exactly_right_.insert_or_assign(name, tensor);
        }
    }
    if (!wrong.empty()) diagnose(actual, wrong, promise, judgement);
    return judgement;
}

Expectation* Expectation::next_step(const Snapshots& outputs, bool reuse) {
    if (reuse && next_) return next_.get();
    auto parameters = problem_.operation->next_step(problem_);
    // State may have overflowed rightly, and no step is defined from there.
    if (!parameters || !std::ranges::all_of(outputs | std::views::values, is_finite)) return nullptr;
    Tensors inputs;
    for (const auto& [name, tensor] : inputs_)
        inputs.emplace(name, outputs.contains(name) ? outputs.at(name).to_tensor() : tensor);
    next_ = std::make_unique<Expectation>(
        make_case(*problem_.operation, std::move(*parameters), problem_.dtype, problem_.layout, problem_.name,
                  problem_.form),
        Trial{fmt::format("consecutive step {}", step_ + 1)}, std::move(inputs), Noise(step_));
    next_->step_ = step_ + 1;
    return next_.get();
}

Expectation& Expectation::timed_sample() {
    if (!timed_sample_) {
        Tensors varied = allocate_inputs(problem_);
        for (auto& [name, tensor] : varied) {
            const HostTensor& original = inputs_.at(name);
            if (const auto kind = variation_kind_for(original, timed_variation_.kind)) {
                vary(original.bytes(), tensor.bytes(), tensor.spec().dtype, {timed_variation_.key, *kind});
            } else {
                tensor = original;
            }
        }
        timed_sample_ = std::make_unique<Expectation>(problem_, Trial{timed_trial}, std::move(varied),
                                                      Noise(timed_variation_.key));
    }
    return *timed_sample_;
}

void Expectation::renew_timed_variation() {
    timed_variation_.key = std::random_device()();
    timed_sample_.reset();
}

void Expectation::diagnose(const Snapshots& actual, std::span<const std::size_t> wrong,
                           const Promise& promise, Judgement& judgement) {
    Failure& failure = judgement.failure.emplace();
    std::vector<std::string> findings;
    std::vector<std::string> others;
    // Only ordinary data has bounds that can tell.
    bool may_be_precision = trial_.kind == Trial::Kind::real;
    bool is_widespread = false;
    bool is_in_bf16 = true;
    for (const std::size_t output : wrong) {
        const std::string& name = outputs()[output].tensor;
        const Snapshot& tensor = actual.at(name);
        const auto before = inputs_.find(name);
        Pattern pattern(tensor, before == inputs_.end() ? nullptr : &before->second);
        const Errors errors = compare_elements(tensor, outputs()[output], bounds_of(output, promise),
                                               [&](const WrongElement& element) { pattern.add(element); });
        const std::string values = pattern.values();
        if (!judgement.cause && pattern.common_factor())
            judgement.cause = {Cause::Kind::common_factor, fmt::format("{} is {}", name, values)};
        may_be_precision = may_be_precision && values.empty();
        is_widespread = is_widespread || looks_like_rounding(pattern, errors, tensor.spec().dtype);
        is_in_bf16 = is_in_bf16 && pattern.is_rounded_to_bf16();
        if (output != wrong.front()) {
            others.push_back(values.empty() ? name : fmt::format("{} ({})", name, values));
            continue;
        }
        findings = {values, pattern.places()};
        failure = {.check = pattern.is_unwritten() ? check::memory : check_name(),
                   .trial = trial_.name,
                   .tensor = name,
                   .wrong_elements = errors.wrong,
                   .checked_elements = errors.checked,
                   .worst = errors.worst};
    }
    if (may_be_precision && is_widespread) {
        findings.push_back(is_in_bf16 ? std::string(rounded_to_bf16)
                                      : explain_by_precision(actual, wrong, promise));
        if (!findings.back().empty()) judgement.cause = {Cause::Kind::lost_precision, findings.back()};
    }
    std::erase(findings, "");
    if (findings.empty()) findings.emplace_back("spread over the tensor");
    if (!others.empty()) findings.push_back(fmt::format("also wrong: {}", fmt::join(others, ", ")));
    failure.pattern = fmt::to_string(fmt::join(findings, "; "));
}

std::string Expectation::explain_by_precision(const Snapshots& actual, std::span<const std::size_t> wrong,
                                              const Promise& promise) {
    // Of the promises whose bounds hold the errors, the one whose bounds they come nearest to.
    std::string_view best;
    double best_ratio = 0;
    for (const LostPrecision& weaker : weaker_promises(promise, problem_.dtype)) {
        if (weaker.is_unlikely && !best.empty()) break;
        double ratio = 0;
        for (const std::size_t output : wrong) {
            const Expected& expected = outputs()[output];
            ratio = std::max(ratio, compare_elements(actual.at(expected.tensor), expected,
                                                     bounds_of(output, weaker.promise))
                                        .worst_ratio);
        }
        if (ratio > 1 || ratio <= best_ratio) continue;
        best = weaker.finding;
        best_ratio = ratio;
    }
    return std::string(best);
}

}  // namespace nnbench
