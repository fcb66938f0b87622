#pragma once

#include <optional>

#include "harness/core/result.hpp"

namespace nnbench {

/// The median, if the result passed and has a usable one.
std::optional<double> time_of(const Result& result);

Limits best_of(const Limits& first, const Limits& second);
/// Each limit at its best over the device's APIs.
Limits best_limits(const DeviceRecord& device);

struct Rates {
    double time_us = 0;
    double tflops = 0;
    double gbps = 0;
    /// The time that the measured limits allow over the time taken; absent if they were not measured.
    std::optional<double> roofline_share;
};

/// Absent for a result with no time.
std::optional<Rates> rates_of(const Result& result, const DeviceRecord& device);

/// Whether it passed in less time than any right kernel could take, so that it did not do its work.
bool has_impossible_rate(const Result& result, const DeviceRecord& device, bool cold_cache);
bool has_impossible_rate(const Result& result, const ResultSet& set);

/// For such a result, "impossible rate: ..." with its figures.
std::string describe_impossible_rate(const Result& result);

}  // namespace nnbench
