#include "harness/timing/probes/shared_poison.hpp"

#include "harness/core/programs.hpp"

namespace nnbench {

Launch shared_poison_launch(const BufferRef& word, const BufferRef& arrivals, const DeviceInfo& device) {
    // The host has no shared memory.
    if (device.api == Api::host) return {.on_host = [](std::span<void* const> /*addresses*/) {}};
    const Index words = device.shared_memory_bytes / 4;
    if (device.api == Api::hip) {
        // The largest allocation fills a multiprocessor, or half of one of RDNA's pairs.
        return {
            .program = hip_program("harness/timing/probes/shared_poison.hip", "poison_shared", DType::f32),
            .arguments = {word, static_cast<std::int32_t>(words)},
            .grid = {device.is_cpu ? 1 : 2 * device.compute_units, 1, 1},
            .workgroup = {256, 1, 1},
            .dynamic_shared_bytes = 4 * words};
    }
    // Vulkan's largest allocation may be a fifth of a multiprocessor's memory. A CPU's threads have one each,
    // and on a busy host must wait for a core.
    const Index workgroups = device.compute_units * (device.is_cpu ? 1 : 8);
    const std::uint32_t patience = device.is_cpu ? 60000 : 4;
    return {.program = slang_program("harness/timing/probes/shared_poison", {words, device.is_cpu ? 32 : 1}),
            .arguments = {word, arrivals, patience},
            .grid = {workgroups, 1, 1}};
}

}  // namespace nnbench
