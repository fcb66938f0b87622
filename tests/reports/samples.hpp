#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

// Made-up results, for an operation that does not exist.
namespace nnbench::test {

/// Copies 1000 GB/s, and reaches 10 TFLOPS in f32 and 100 on f16 matrices.
inline DeviceRecord card(const std::string& name = "Card") {
    return {.name = name,
            .uuid = "uuid of " + name,
            .drivers = {{"vulkan", "1.0"}},
            .limits = {{"vulkan", {.copy_gbps = 1000, .f32_tflops = 10, .f16_matrix_tflops = 100}}}};
}

/// Its case takes 50 µs at the card's matrix rate, and 10 µs at its copy rate.
inline Result timed(const std::string& name, const std::string& kernel, double time_us) {
    return {.problem = {.id = "blur/" + name + "/f16",
                        .operation = "blur",
                        .name = name,
                        .dtype = DType::f16,
                        .parameters = {{"size", "8x8"}},
                        .flops = 5e9,
                        .bytes = 1e7,
                        .is_matrix_work = true},
            .kernel = kernel,
            .device = "Card",
            .api = "vulkan",
            .verdict = Verdict::pass,
            .checks = {"exact"},
            .error_ratio = 0.25,
            .timing = Timing{.samples_us = {time_us, time_us, time_us},
                             .median_us = time_us,
                             .low_us = time_us * 0.995,
                             .high_us = time_us * 1.005}};
}

inline Result peer(const std::string& name, const std::string& kernel, double time_us) {
    Result result = timed(name, kernel, time_us);
    result.is_peer = result.timed_outside = true;
    result.api.clear();
    result.error_ratio.reset();
    return result;
}

inline Result ended(const std::string& name, const std::string& kernel, Verdict verdict,
                    const std::string& reason = "the reason") {
    Result result = timed(name, kernel, 1);
    result.verdict = verdict;
    result.reason = reason;
    result.timing.reset();
    result.error_ratio.reset();
    if (verdict != Verdict::fail) return result;
    result.error_ratio = 1500;
    result.failure = {
        .check = "real-valued",
        .trial = "bell",
        .tensor = "y",
        .wrong_elements = 8,
        .checked_elements = 64,
        .worst = WorstElement{.coordinates = {3, 7}, .value = 2, .expected = 0.5, .bound = 0.001},
        .pattern = "only the last column",
        .smallest_case = "blur size=1x2",
        .reproduce = "nnbench --case 'blur size=1x2'"};
    return result;
}

inline ResultSet set_of(std::vector<Result> results, const DeviceRecord& device = card()) {
    for (Result& result : results) result.device = device.name;
    return {.nnbench_version = "0.1.0",
            .date = "2026-01-02T03:04:05Z",
            .command = "nnbench --suite standard",
            .seed = 7,
            .devices = {device},
            .results = std::move(results)};
}

}  // namespace nnbench::test
