#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/core/operation.hpp"
#include "harness/core/result.hpp"
#include "harness/timing/probes/variation.hpp"
#include "harness/verify/snapshot.hpp"

namespace nnbench {

/// The names in Result::checks and Failure::check.
namespace check {
inline constexpr const char* exact = "exact";
inline constexpr const char* real_valued = "real-valued";
inline constexpr const char* hard_data = "hard-data";
inline constexpr const char* memory = "memory";
inline constexpr const char* repeatability = "repeatability";
inline constexpr const char* timed_output = "timed-output";
inline constexpr const char* output = "output";
}  // namespace check

/// The name in Failure::trial of the timed run that is checked.
inline constexpr const char* timed_trial = "timed sample";

/// A part of a failure's pattern that points to the mistake.
struct Cause {
    enum class Kind { common_factor, lost_precision };

    Kind kind = Kind::common_factor;
    std::string text;  ///< It stands alone: "y is 0.5 times the expected value".
};

struct Judgement {
    double error_ratio = 0;
    std::optional<Failure> failure;
    std::optional<Cause> cause;
};

/// One trial's inputs and their reference, shared by every kernel that takes the trial.
class Expectation {
public:
    /// `timed_kind` says how timed runs vary the inputs.
    Expectation(Case problem, Trial trial, Tensors inputs, Noise noise,
                VariationKind timed_kind = VariationKind::borrowed_signs);
    // The reference points at the case and the inputs.
    Expectation(const Expectation&) = delete;
    Expectation& operator=(const Expectation&) = delete;

    [[nodiscard]] const Case& problem() const { return problem_; }
    [[nodiscard]] const Trial& trial() const { return trial_; }
    [[nodiscard]] const Tensors& inputs() const { return inputs_; }
    [[nodiscard]] const std::vector<Expected>& outputs() const { return reference_.outputs; }
    [[nodiscard]] const Reference& reference() const { return reference_; }
    [[nodiscard]] bool is_sampled() const;
    [[nodiscard]] const char* check_name() const;

    /// Computes now what `judge` would on first use.
    void prepare_bounds(const Promise& promise);

    /// Empty in an exact trial.
    std::span<const float> bounds_of(std::size_t output, const Promise& promise);

    /// Whether a tensor of zeros would pass as the output with this index.
    bool admits_zeros(std::size_t output, const Promise& promise);
    /// The same for a range of its expected values.
    bool admits_zeros(std::size_t output, IndexRange part, const Promise& promise);

    /// Compares a kernel's outputs with the reference, and diagnoses the tensors that are wrong. Those that
    /// `actual` lacks were omitted.
    Judgement judge(const Snapshots& actual, const Promise& promise);

    /// The operation's next step, from the state in `outputs`; null if it has none or the state is not
    /// finite. This object owns it until the next call. With `reuse`, one that was made before is given
    /// again.
    Expectation* next_step(const Snapshots& outputs, bool reuse);

    /// The variation of the inputs that one timed run of each kernel gets. Its key does not follow from the
    /// seed, so no kernel can be written to know that run.
    [[nodiscard]] Variation timed_variation() const { return timed_variation_; }
    /// Those inputs and their reference, computed on first use.
    Expectation& timed_sample();
    /// Draws another key, for a kernel that has seen this one.
    void renew_timed_variation();

private:
    const Bounds& bounds_for(Promise promise);
    /// `wrong` lists the outputs that have wrong elements.
    void diagnose(const Snapshots& actual, std::span<const std::size_t> wrong, const Promise& promise,
                  Judgement& judgement);
    std::string explain_by_precision(const Snapshots& actual, std::span<const std::size_t> wrong,
                                     const Promise& promise);

    Case problem_;
    Trial trial_;
    Tensors inputs_;
    Reference reference_;
    std::map<Promise, Bounds> bounds_;
    /// Outputs that passed this trial, if it is exact. Right kernels mostly leave the same bits.
    Snapshots exactly_right_;
    int step_ = 1;
    std::unique_ptr<Expectation> next_;
    Variation timed_variation_;
    std::unique_ptr<Expectation> timed_sample_;
};

}  // namespace nnbench
