#pragma once

#include <map>
#include <memory>

#include "harness/run/messages.hpp"
#include "harness/timing/stopwatch.hpp"

namespace nnbench {

struct ApiPlan {
    Api api;
    Plan plan;
};

/// A worker's device. Each backend is opened when it is first needed, and then kept.
class OpenDevice {
public:
    OpenDevice(Device device, std::function<void(const Reply&)> send)
        : device_(std::move(device)), send_(std::move(send)) {}

    [[nodiscard]] const Device& device() const { return device_; }
    Backend& backend(Api api);
    Stopwatch& stopwatch(Api api, const Method& method);
    /// Compiles for all APIs at once.
    void precompile(std::span<const ApiPlan> plans, bool will_be_timed);

    /// The time of work for no one kernel, until a result takes it over.
    [[nodiscard]] Phases& shared_phases() { return shared_phases_; }

    void tell(const Reply& item) const { send_(item); }
    /// Tells the parent whom to blame for a crash or a hang from now on.
    void start_running(const std::string& kernel);
    void heartbeat() const { send_(reply::Running{running_}); }
    /// Runs work of that kernel in which it may compile.
    void allow_compiling(const std::function<void()>& work) const;

private:
    Device device_;
    std::function<void(const Reply&)> send_;
    std::string running_;
    Phases shared_phases_;
    std::map<Api, std::unique_ptr<Backend>> backends_;
    std::map<Api, Stopwatch> stopwatches_;
};

}  // namespace nnbench
