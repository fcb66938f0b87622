#include "harness/run/open_device.hpp"

#include <algorithm>
#include <future>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/verify/phase_timer.hpp"

namespace nnbench {

Backend& OpenDevice::backend(Api api) {
    auto& backend = backends_[api];
    if (!backend) {
        const Adapter* adapter = device_.adapter(api);
        if (adapter == nullptr)
            throw DeviceError(fmt::format("{} no longer reaches {}", to_string(api), device_.name));
        tell(reply::Preparing{});
        backend = adapter->open();
    }
    return *backend;
}

Stopwatch& OpenDevice::stopwatch(Api api, const Method& method) {
    // Every timed job of a run has the same method.
    return stopwatches_.try_emplace(api, backend(api), method, [this] { heartbeat(); }).first->second;
}

void OpenDevice::precompile(std::span<const ApiPlan> plans) {
    tell(reply::Preparing{});
    const PhaseTimer timer(shared_phases_.compile);
    std::map<Api, std::vector<const Launch*>> launches;
    for (const auto& [api, plan] : plans)
        std::ranges::copy(launches_of(plan), std::back_inserter(launches[api]));
    std::vector<std::future<void>> compilers;
    compilers.reserve(launches.size());
    for (const auto& [api, of_api] : launches)
        compilers.push_back(
            std::async(std::launch::async, &Backend::precompile, &backend(api), std::span(of_api)));
    for (auto& compiler : compilers) compiler.get();
}

void OpenDevice::allow_compiling(const std::function<void()>& work) const {
    tell(reply::Running{.kernel = running_, .may_compile = true});
    work();
    heartbeat();
}

void OpenDevice::start_running(const std::string& kernel) {
    running_ = kernel;
    heartbeat();
}

}  // namespace nnbench
