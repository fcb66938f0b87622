#include "harness/run/open_device.hpp"

#include <algorithm>
#include <future>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"
#include "harness/verify/phase_timer.hpp"

namespace nnbench {
namespace {

void compile_launches(Backend& backend, std::span<const Launch* const> launches, bool will_be_timed) {
    backend.precompile(launches);
    if (!will_be_timed || backend.info().api != Api::vulkan) return;
    // Vulkan compiles a program again to tell its resources, and keeps the answer.
    const auto program_of = [](const Launch* launch) -> const Program& { return launch->program; };
    std::vector distinct(launches.begin(), launches.end());
    std::ranges::sort(distinct, {}, program_of);
    distinct.erase(std::ranges::unique(distinct, {}, program_of).begin(), distinct.end());
    parallel_for(std::ssize(distinct), 1, [&](Index index, Index /*end*/) {
        try {
            static_cast<void>(backend.resources(*distinct[index]));
        } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): `prepare` meets it again.
        }
    });
}

}  // namespace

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

void OpenDevice::precompile(std::span<const ApiPlan> plans, bool will_be_timed) {
    tell(reply::Preparing{});
    const PhaseTimer timer(shared_phases_.compile);
    std::map<Api, std::vector<const Launch*>> launches;
    for (const auto& [api, plan] : plans)
        std::ranges::copy(launches_of(plan), std::back_inserter(launches[api]));
    std::vector<std::future<void>> compilers;
    compilers.reserve(launches.size());
    for (const auto& [api, of_api] : launches)
        compilers.push_back(std::async(std::launch::async, compile_launches, std::ref(backend(api)),
                                       std::span(of_api), will_be_timed));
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
