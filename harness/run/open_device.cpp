#include "harness/run/open_device.hpp"

#include <algorithm>
#include <future>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/run/shared_backend.hpp"
#include "harness/verify/phase_timer.hpp"

namespace nnbench {

void compile_plans(std::span<const ApiPlan> plans, const std::function<Backend&(Api)>& backend_of) {
    std::map<Api, std::vector<const Launch*>> launches;
    for (const auto& [api, plan] : plans)
        std::ranges::copy(launches_of(plan), std::back_inserter(launches[api]));
    std::vector<std::future<void>> compilers;
    compilers.reserve(launches.size());
    for (const auto& [api, of_api] : launches) {
        compilers.push_back(
            std::async(std::launch::async, &Backend::precompile, &backend_of(api), std::span(of_api)));
    }
    for (auto& compiler : compilers) compiler.get();
}

OpenDevice::OpenDevice(Device device, std::function<void(const Reply&)> send, const DeviceSharing& sharing)
    : device_(std::move(device)),
      reporter_(std::move(send), sharing.report_delay),
      workers_(sharing.workers) {
    if (sharing.is_shared())
        lock_.emplace(sharing.lock_file, std::bind_front(&ProgressReporter::wait_for_turn, &reporter_));
}

const Adapter& OpenDevice::adapter(Api api) const {
    const Adapter* found = device_.adapter(api);
    if (found == nullptr)
        throw DeviceError(fmt::format("{} no longer reaches {}", to_string(api), device_.name));
    return *found;
}

Backend& OpenDevice::backend(Api api) {
    auto& backend = backends_[api];
    if (!backend) {
        tell(reply::Preparing{});
        backend = lock_ ? open_shared(adapter(api), *lock_) : adapter(api).open();
    }
    return *backend;
}

Stopwatch& OpenDevice::stopwatch(Api api, const Method& method) {
    // Every timed job of a run has the same method.
    return stopwatches_.try_emplace(
                           api, backend(api), method, [this] { heartbeat(); }, &adapter(api).info)
        .first->second;
}

void OpenDevice::precompile(std::span<const ApiPlan> plans) {
    tell(reply::Preparing{});
    const PhaseTimer timer(shared_phases_.compile);
    compile_plans(plans, std::bind_front(&OpenDevice::backend, this));
}

void OpenDevice::allow_compiling(const std::function<void()>& work) {
    tell(reply::Running{.kernel = running_, .may_compile = true});
    work();
    heartbeat();
}

void OpenDevice::start_running(const std::string& kernel) {
    running_ = kernel;
    heartbeat();
}

}  // namespace nnbench
