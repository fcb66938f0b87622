#include "harness/backends/hip/module/kernels.hpp"

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {

LoadedKernel::LoadedKernel(const CodeObject& code, const DeviceInfo& device) {
    const std::string action = "load " + code.symbol;
    hipModule_t loaded = nullptr;
    check(hipModuleLoadData(&loaded, code.image.data()), action);
    module.reset(loaded);
    check(hipModuleGetFunction(&function, loaded, code.symbol.c_str()), action);
    check(hipFuncGetAttribute(&max_threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function), action);
    check(hipFuncGetAttribute(&static_shared_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), action);
    max_dynamic_shared_bytes = static_cast<int>(device.shared_memory_bytes) - static_shared_bytes;
}

LaunchResources LoadedKernel::resources(const Launch& launch, const DeviceInfo& device) const {
    const Index threads = checked_product(launch.workgroup);
    const auto usage = usage_of(function, static_cast<int>(threads), launch.dynamic_shared_bytes);
    if (!usage) return {};
    LaunchResources taken{.registers = usage->registers,
                          .spill_bytes = usage->local_bytes,
                          .shared_bytes = static_shared_bytes + launch.dynamic_shared_bytes};
    if (usage->resident_workgroups <= 0) return taken;
    const auto resident = static_cast<double>(usage->resident_workgroups);
    taken.occupancy = resident * static_cast<double>(round_up(threads, device.subgroup_size)) /
                      usage->most_resident_threads;
    taken.waves = static_cast<double>(checked_product(launch.grid)) / (resident * device.compute_units);
    return taken;
}

std::shared_ptr<LoadedKernel> LoadedKernels::load(const Launch& launch) {
    constexpr std::size_t max_recent = 256;
    const std::string key = compiler_.key(launch);
    if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
    // One that is in use stays, so that it is unloaded here, in a turn on the device.
    if (recent_.size() >= max_recent)
        std::erase_if(recent_, [](const auto& entry) { return entry.second.use_count() == 1; });
    try {
        return recent_[key] = std::make_shared<LoadedKernel>(compiler_.code(launch), device_);
    } catch (const DeviceError& error) {
        if (!launch.program.is_binary) throw;
        throw RequestError(launch.program.name + " does not suit " + device_.name + " (" +
                           device_.architecture + ", " + device_.driver + "): " + error.what());
    }
}

}  // namespace nnbench::hip
