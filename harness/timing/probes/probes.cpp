#include "harness/timing/probes/probes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/core/programs.hpp"

namespace nnbench {
namespace {

// These agree with probes.slang and the HIP sources.
constexpr Index threads = 256;
constexpr Index vector_bytes = 16;
constexpr Index flush_loads = 8;
constexpr Index fma_chains = 16;
constexpr Index fma_unrolling = 16;
constexpr Index matrix_chains = 8;

constexpr Index mebibyte = Index{1} << 20;

Launch probe_launch(const std::string& entry, const DeviceInfo& device, Index workgroups,
                    std::vector<Argument> arguments) {
    const std::string stem = "harness/timing/probes/" + entry;
    return {.program = device.api == Api::vulkan ? slang_program(stem)
                                                 : hip_program(stem + ".hip", entry + "_probe", DType::f32),
            .arguments = std::move(arguments),
            .grid = {workgroups, 1, 1},
            .workgroup = {threads, 1, 1}};
}

/// A loop of `rounds` in every thread of a full device. Each thread stores one float.
Probe arithmetic_probe(const std::string& entry, const DeviceInfo& device, Index rounds,
                       Index workgroup_flops_a_round) {
    const Index workgroups = device.compute_units * (device.is_cpu ? 2 : 8);
    return {
        .launch = probe_launch(entry, device, workgroups, {workspace(), static_cast<std::uint32_t>(rounds)}),
        .workspace_bytes = workgroups * threads * vector_bytes * 16,
        .work = static_cast<double>(workgroups * rounds * workgroup_flops_a_round)};
}

}  // namespace

Probe copy_probe(const DeviceInfo& device) {
    const Index bytes = (device.is_cpu ? 16 : 240) * mebibyte;
    return {.launch = probe_launch("copy", device, bytes / (threads * vector_bytes),
                                   {workspace(), workspace(bytes)}),
            .workspace_bytes = 2 * bytes,
            .work = static_cast<double>(2 * bytes)};
}

Probe fma_probe(const DeviceInfo& device) {
    return arithmetic_probe("fma", device, device.is_cpu ? 256 : 512,
                            2 * threads * fma_chains * fma_unrolling);
}

std::optional<Probe> matrix_probe(const DeviceInfo& device) {
    const Index products = threads / device.subgroup_size * matrix_chains;
    if (device.has(feature::wgmma))
        return arithmetic_probe("wgmma", device, 128, 2 * (threads / 128) * matrix_chains * 64 * 128 * 16);
    if (device.has(feature::mma)) return arithmetic_probe("mma", device, 1024, 2 * products * 16 * 8 * 16);
    for (const auto& [size, terms] : {std::pair(16, 16), std::pair(8, 8), std::pair(8, 16)}) {
        if (!std::ranges::contains(device.matrix_shapes, MatrixShape{size, size, terms, DType::f32}))
            continue;
        Probe probe = arithmetic_probe(fmt::format("matrix.{}x{}", size, terms), device,
                                       device.is_cpu ? 32 : 512, 2 * products * size * size * terms);
        probe.launch.program.constants = {device.is_cpu ? 1U : 0U};
        probe.launch.full_subgroups = true;
        return probe;
    }
    return std::nullopt;
}

Index flush_bytes(const DeviceInfo& device) {
    if (device.is_cpu)
        return round_up(std::clamp(2 * device.cache_bytes, 16 * mebibyte, 128 * mebibyte), mebibyte);
    // Neither HIP nor Vulkan tells the size of AMD's Infinity Cache. It has up to 256 MiB (MI300), and up to
    // 1/128 of the memory (Radeon RX 6800).
    const Index cache_bytes =
        device.cache_bytes > 0 ? device.cache_bytes : std::min(device.memory_bytes / 128, 256 * mebibyte);
    return round_up(std::max(4 * cache_bytes, 256 * mebibyte), mebibyte);
}

Launch flush_launch(const BufferRef& buffer, const DeviceInfo& device) {
    // A CPU fetches a whole line for one load; a GPU fetches only the sector.
    const Index stride = device.is_cpu ? 64 / vector_bytes : 1;
    const Index workgroups = flush_bytes(device) / (threads * flush_loads * stride * vector_bytes);
    Launch flush = probe_launch("flush", device, workgroups, {buffer, static_cast<std::uint32_t>(stride)});
    flush.on_host = [bytes = flush_bytes(device), stride](std::span<void* const> addresses) {
        const auto* memory = static_cast<const volatile std::uint8_t*>(addresses.front());
        for (Index at = 0; at < bytes; at += stride * vector_bytes) [[maybe_unused]]
            const std::uint8_t loaded = memory[at];
    };
    return flush;
}

}  // namespace nnbench
