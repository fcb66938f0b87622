#include "kernels/common/cudnn/peer.hpp"

#include "harness/backends/hip/loader.hpp"
#include "harness/core/installation.hpp"

namespace nnbench::cudnn {

Planned plan_search(const char* entry, Precision precision, const Case& problem, const DeviceInfo& device) {
    if (!device.architecture.starts_with("sm_")) return unsupported("needs an NVIDIA GPU");
    if (precision == Precision::tf32 && problem.dtype != DType::f32) return unsupported("is for f32 cases");
    return Plan{.promise = {.accumulate = precision}, .search = [=](Backend& backend) -> Planned {
                    const auto address = load_module_entry(library_folder() / "nnbench-cudnn.so", entry);
                    if (!address) return unsupported(address.error());
                    Planned planned;
                    reinterpret_cast<Entry*>(*address)(problem, precision, backend, planned);
                    return planned;
                }};
}

}  // namespace nnbench::cudnn
