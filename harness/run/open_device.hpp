#pragma once

#include <map>
#include <memory>
#include <optional>

#include "harness/run/device_lock.hpp"
#include "harness/run/device_sharing.hpp"
#include "harness/run/progress_reporter.hpp"
#include "harness/timing/stopwatch.hpp"

namespace nnbench {

struct ApiPlan {
    Api api;
    Plan plan;
};

/// Compiles on all cores, for all APIs at once. `backend_of` is called on this thread.
void compile_plans(std::span<const ApiPlan> plans, const std::function<Backend&(Api)>& backend_of);

/// A worker's device. Each backend is opened when it is first needed, and then kept.
class OpenDevice {
public:
    OpenDevice(Device device, std::function<void(const Reply&)> send, const DeviceSharing& sharing = {});

    [[nodiscard]] const Device& device() const { return device_; }
    /// Those on this device, this one included.
    [[nodiscard]] int workers() const { return workers_; }
    [[nodiscard]] const Adapter& adapter(Api api) const;
    Backend& backend(Api api);
    Stopwatch& stopwatch(Api api, const Method& method);
    void precompile(std::span<const ApiPlan> plans);

    /// The time of work for no one kernel, until a result takes it over.
    [[nodiscard]] Phases& shared_phases() { return shared_phases_; }

    void tell(const Reply& item) { reporter_.tell(item); }
    /// Tells the parent whom to blame for a crash or a hang from now on.
    void start_running(const std::string& kernel);
    void heartbeat() { tell(reply::Running{running_}); }
    /// Runs work of that kernel in which it may compile.
    void allow_compiling(const std::function<void()>& work);

private:
    Device device_;
    ProgressReporter reporter_;
    std::string running_;
    Phases shared_phases_;
    int workers_;
    std::optional<DeviceLock> lock_;
    std::map<Api, std::unique_ptr<Backend>> backends_;
    std::map<Api, Stopwatch> stopwatches_;
};

}  // namespace nnbench
