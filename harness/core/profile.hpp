#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/arithmetic.hpp"

// What is known of a kernel beside its time.
namespace nnbench {

enum class TimingMethod {
    queued,  ///< The device's clock, around work that was queued before it started.
    graph,   ///< The same, around the replay of a graph that was captured from a function.
    eager,   ///< The device's clock, around a call of a function. The device may have waited for the host.
    host_clock,  ///< The host's clock, around a function that runs there.
};

/// What a compiled launch takes of the device. A driver need not tell each.
struct LaunchResources {
    std::optional<Index> registers;     ///< Of one thread. On AMD, the vector registers.
    std::optional<Index> spill_bytes;   ///< One thread's local memory: spills, and arrays kept there.
    std::optional<Index> shared_bytes;  ///< Of one workgroup, static and dynamic.
    /// The share of a multiprocessor's threads that these let be resident at once.
    std::optional<double> occupancy;
    /// The grid, over the workgroups that the whole device holds at once.
    std::optional<double> waves;
};

struct StepProfile {
    std::string name;  ///< The entry point or the source; "fill", "copy" or "call".
    double median_us = 0;
    LaunchResources resources;
};

/// The multiprocessors' clock, from one reading or several.
struct ClockRate {
    double low_mhz = 0;
    double high_mhz = 0;
    /// What held it down: "power", "temperature" or "hardware".
    std::vector<std::string> throttled_by;
};

struct Profile {
    std::vector<StepProfile> steps;
    std::optional<ClockRate> clock;  ///< During the samples.
    std::string profiler_command;    ///< Runs this one result under the vendor's profiler.
};

}  // namespace nnbench
