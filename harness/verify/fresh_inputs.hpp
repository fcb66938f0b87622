#pragma once

#include "harness/timing/probes/variation.hpp"
#include "harness/verify/arena.hpp"

namespace nnbench {

/// Gives each timed run its own variation of the inputs. It is made on the device, from a
/// copy of them.
class FreshInputs {
public:
    /// Loads `originals`.
    FreshInputs(Arena& arena, const Tensors& originals, VariationKind kind);

    /// Steps that make the next run's inputs and state.
    [[nodiscard]] std::vector<Step> steps(bool leave_in_cache) const;
    /// The variation with this key comes after so many other runs.
    void schedule_check(std::uint32_t key, Index other_runs);

private:
    void write_keys(std::uint32_t counted_keys, std::uint32_t last_key);

    Arena& arena_;
    std::map<std::string, std::optional<VariationKind>> kinds_;  ///< By tensor.
    std::vector<const GuardedBuffer*> tensors_;
    BufferView keys_;
};

/// Launches with the programs that FreshInputs needs, to compile them ahead.
std::vector<Step> fresh_input_programs(bool leave_in_cache, const DeviceInfo& device);

}  // namespace nnbench
