#pragma once

#include "harness/verify/arena.hpp"
#include "kernels/probes/variation.hpp"

namespace nnbench {

/// Gives each timed run its own variation of the inputs that an arena holds. It is made on the device, from a
/// copy of them.
class FreshInputs {
public:
    /// Only the run that `schedule_check` names gets the variation `checked`.
    FreshInputs(Arena& arena, Variation checked);

    /// Steps that make the next run's inputs and state.
    [[nodiscard]] std::vector<Step> steps(bool leave_in_cache) const;
    /// The checked variation comes after so many other runs.
    void schedule_check(Index other_runs);
    /// Puts the original inputs back.
    void restore();

private:
    void write_keys(std::uint32_t counted_keys);
    void run(const std::vector<Step>& steps) const;

    Arena& arena_;
    Variation checked_;
    std::vector<TensorSpec> tensors_;
    BufferView keys_;
};

/// Launches with the programs that FreshInputs needs, to compile them ahead.
std::vector<Step> fresh_input_programs(bool leave_in_cache, const DeviceInfo& device);

}  // namespace nnbench
