#include "reports/roofline.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "reports/noise.hpp"
#include "reports/ranking.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// Whether its factors fit one of the 16-bit formats, which all go through matrix units at the rate of f16.
bool has_16_bit_factors(const Result& result) {
    const NumberFormat factors = formats_of(result.promise, result.problem.dtype).factors;
    return std::ranges::any_of(
        all_dtypes, [&](DType dtype) { return size_of(dtype) <= 2 && format_of(dtype).holds(factors); });
}

bool has_tf32_factors(const Result& result) {
    return format_of(Precision::tf32).holds(formats_of(result.promise, result.problem.dtype).factors);
}

/// The measured rate of the unit that suits the result.
double roof_tflops(const Result& result, const Limits& limits) {
    if (!result.problem.is_matrix_work) return limits.f32_tflops;
    if (has_16_bit_factors(result)) return std::max(limits.f32_tflops, limits.f16_matrix_tflops);
    // Matrix units take tf32 at half the f16 rate, and three tf32 products of split factors make an f32 one.
    const double products = has_tf32_factors(result) ? 1 : 3;
    return std::max(limits.f32_tflops, limits.f16_matrix_tflops / 2 / products);
}

/// A rate that no right kernel passes. It is generous, since the probes are kernels too.
double ceiling_tflops(const Result& result, const Limits& limits) {
    // RDNA 3 can issue two instructions at once, and a compiler may not pair the probe's.
    constexpr double vector_headroom = 2;
    // Where only Vulkan's probe ran, Hopper's wgmma passes it by about half.
    constexpr double matrix_headroom = 2;
    // Where no probe reached the matrix units, a kernel still may.
    constexpr double most_matrix_over_vector = 16;
    const double matrix =
        limits.f16_matrix_tflops > 0 ? limits.f16_matrix_tflops : limits.f32_tflops * most_matrix_over_vector;
    // A tensor with a dtype of its own may be narrower than the case's.
    const bool is_half = has_16_bit_factors(result) || !result.problem.form.empty();
    const bool has_narrow_sums =
        !formats_of(result.promise, result.problem.dtype).accumulator.holds(format_of(DType::f32));
    double rate = limits.f32_tflops * vector_headroom * (is_half ? 2 : 1);
    if (result.problem.is_matrix_work) {
        // Split factors give f32 accuracy in three f16 products. Some cards sum in f16 at twice the rate.
        const double share = (is_half || has_tf32_factors(result) ? 1 : 1 / 3.0) * (has_narrow_sums ? 2 : 1);
        rate = std::max(rate, matrix * matrix_headroom * share);
    }
    return rate * result.promise.algorithm.most_saving;
}

/// No right kernel moves `bytes` sooner. Even from a cold cache, the last writes need not reach memory.
double least_transfer_us(double bytes, double copy_gbps, bool cold_cache) {
    constexpr double largest_cache = 256 << 20;
    constexpr double memory_headroom = 1.5;
    const double cache_headroom = cold_cache ? 4 : 16;
    const double cached = std::min(bytes, largest_cache);
    return (cached / cache_headroom + (bytes - cached) / memory_headroom) / (copy_gbps * 1e3);
}

/// A CPU's cores may have been busy with other work while its limits were measured, and not later.
Limits with_cpu_headroom(const Limits& measured) {
    constexpr Limits one_core{.copy_gbps = 5, .f32_tflops = 0.02};
    constexpr double doubt = 8;
    const Limits least = best_of(measured, one_core);
    return {least.copy_gbps * doubt, least.f32_tflops * doubt, least.f16_matrix_tflops * doubt};
}

}  // namespace

std::optional<double> time_of(const Result& result) {
    if (result.verdict != Verdict::pass || !result.timing) return std::nullopt;
    const double median = settled(*result.timing).median_us;
    return std::isfinite(median) && median > 0 ? std::optional(median) : std::nullopt;
}

Limits best_of(const Limits& first, const Limits& second) {
    return {.copy_gbps = std::max(first.copy_gbps, second.copy_gbps),
            .f32_tflops = std::max(first.f32_tflops, second.f32_tflops),
            .f16_matrix_tflops = std::max(first.f16_matrix_tflops, second.f16_matrix_tflops)};
}

Limits best_limits(const DeviceRecord& device) {
    Limits best;
    for (const auto& [api, limits] : device.limits) best = best_of(best, limits);
    return best;
}

std::optional<Rates> rates_of(const Result& result, const DeviceRecord& device) {
    const std::optional<double> time = time_of(result);
    if (!time) return std::nullopt;
    const CaseRecord& problem = result.problem;
    Rates rates{.time_us = *time, .tflops = problem.flops / *time / 1e6, .gbps = problem.bytes / *time / 1e3};
    const Limits limits = best_limits(device);
    if (limits.copy_gbps > 0 && limits.f32_tflops > 0) {
        rates.roofline_share =
            std::max(rates.tflops / roof_tflops(result, limits), rates.gbps / limits.copy_gbps);
    }
    return rates;
}

bool has_impossible_rate(const Result& result, const DeviceRecord& device, bool cold_cache) {
    Limits limits = best_limits(device);
    if (result.verdict != Verdict::pass || !result.timing || limits.copy_gbps <= 0 || limits.f32_tflops <= 0)
        return false;
    // The limits are those of a GPU driver on the CPU, and say nothing of its native code.
    if (result.timing_method == TimingMethod::host_clock) return false;
    if (device.is_cpu) limits = with_cpu_headroom(limits);
    const CaseRecord& problem = result.problem;
    const double least_us =
        std::max((problem.flops - problem.skippable_flops) / ceiling_tflops(result, limits) / 1e6,
                 least_transfer_us(problem.bytes - problem.skippable_bytes, limits.copy_gbps, cold_cache));
    // A coarse timer can read a short kernel a whole step too low.
    constexpr double timer_step_us = 1;
    return result.timing->median_us + timer_step_us < least_us;
}

bool has_impossible_rate(const Result& result, const ResultSet& set) {
    return has_impossible_rate(result, device_named(set, result.device), set.method.cold_cache);
}

std::string describe_impossible_rate(const Result& result) {
    return fmt::format("impossible rate: the device cannot do this work in {}",
                       format_time(result.timing->median_us));
}

}  // namespace nnbench
