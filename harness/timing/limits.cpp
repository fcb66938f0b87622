#include "harness/timing/limits.hpp"

#include "harness/timing/probes/probes.hpp"

namespace nnbench {
namespace {

/// In bytes or FLOPs a microsecond.
double rate_of(const Probe& probe, Stopwatch& stopwatch) {
    Backend& backend = stopwatch.backend();
    const auto memory = backend.allocate(probe.workspace_bytes);
    const Bindings bindings{{workspace_name, {memory.get(), 0, probe.workspace_bytes}}};
    const auto fill =
        backend.prepare(std::array<Step, 1>{Fill{workspace(), probe.workspace_bytes, probe_word}}, bindings);
    const auto timed = backend.prepare(std::array<Step, 1>{probe.launch}, bindings);
    // The first run may include compilation.
    backend.run(std::array{fill.get(), timed.get()});
    return probe.work / stopwatch.measure({}, bindings, *timed).median_us;
}

}  // namespace

Limits measure_limits(Stopwatch& stopwatch) {
    const DeviceInfo& device = stopwatch.backend().info();
    const Probe copy = copy_probe(device);
    const Probe fma = fma_probe(device);
    const auto matrix = matrix_probe(device);
    const Launch flush = flush_launch({}, device);
    std::vector launches{&copy.launch, &fma.launch, &flush};
    if (matrix) launches.push_back(&matrix->launch);
    stopwatch.backend().precompile(launches);
    return {.copy_gbps = rate_of(copy, stopwatch) / 1e3,
            .f32_tflops = rate_of(fma, stopwatch) / 1e6,
            .f16_matrix_tflops = matrix ? rate_of(*matrix, stopwatch) / 1e6 : 0};
}

}  // namespace nnbench
