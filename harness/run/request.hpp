#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/reproduction.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/selection.hpp"
#include "reports/comparison.hpp"
#include "reports/gate.hpp"

namespace nnbench {

/// All that a run is asked for.
struct RunRequest {
    std::string command;  ///< Stored with the results.
    CaseSelection selection;
    Filter filter;
    bool runs_builtin_kernels = true;
    std::string device;
    std::optional<Shard> shard;
    Settings settings;
    WorkerOptions worker;
    std::optional<int> workers;  ///< The most for each device. By default as many as pay and fit.
    ReproductionOptions reproduction;
    std::filesystem::path out = "nnbench-results";
    std::optional<std::filesystem::path> baseline;
    std::optional<double> threshold_percent;  ///< By default that of a baseline, or of --versus.
    std::optional<std::string> label;         ///< By default the commit of the working folder.
    GateOptions gate;
    /// Whether the run may handle Ctrl-C for the process, so as to write what it has finished.
    bool defers_interrupts = false;
};

}  // namespace nnbench
