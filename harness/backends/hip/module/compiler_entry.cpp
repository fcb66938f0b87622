#include "harness/backends/hip/discovery.hpp"
#include "harness/backends/hip/module/toolchain.hpp"

void nnbench_hip_toolchain(const nnbench::DeviceInfo& device, nnbench::hip::Toolchain& toolchain) {
    toolchain = nnbench::hip::toolchain_for(device);
}
