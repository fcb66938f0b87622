#include "harness/backends/hip/module/kernels.hpp"

namespace nnbench::hip {

LoadedKernel::LoadedKernel(const CodeObject& code, const DeviceInfo& device) {
    const std::string action = "load " + code.symbol;
    hipModule_t loaded = nullptr;
    check(hipModuleLoadData(&loaded, code.image.data()), action);
    module.reset(loaded);
    check(hipModuleGetFunction(&function, loaded, code.symbol.c_str()), action);
    int static_shared_bytes = 0;
    check(hipFuncGetAttribute(&max_threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function), action);
    check(hipFuncGetAttribute(&static_shared_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), action);
    max_dynamic_shared_bytes = static_cast<int>(device.shared_memory_bytes) - static_shared_bytes;
}

std::shared_ptr<LoadedKernel> LoadedKernels::load(const Launch& launch) {
    constexpr std::size_t max_recent = 256;
    const std::string key = compiler_.key(launch);
    if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
    if (recent_.size() >= max_recent) recent_.clear();
    return recent_[key] = std::make_shared<LoadedKernel>(compiler_.code(launch), device_);
}

}  // namespace nnbench::hip
