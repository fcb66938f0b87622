#include "harness/backends/hip/loader.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/registry.hpp"
#include "kernels/conv/cudnn/search.hpp"

namespace nnbench {
namespace {

Planned search(const Case& problem, Backend& backend) {
    const auto entry = load_module_entry(library_folder() / "nnbench-cudnn.so", "nnbench_cudnn_search");
    if (!entry) return unsupported(entry.error());
    Planned planned;
    reinterpret_cast<decltype(&nnbench_cudnn_search)>(*entry)(problem, backend, planned);
    return planned;
}

Planned plan(const Case& problem, const DeviceInfo& device) {
    if (!device.architecture.starts_with("sm_")) return unsupported("needs an NVIDIA GPU");
    return Plan{.search = [problem](Backend& backend) { return search(problem, backend); }};
}

}  // namespace

void register_kernels_conv_cudnn(Registry& registry) {
    registry.add({.name = "cudnn",
                  .operations = {"conv3d", "conv2d"},
                  .api = Api::hip,
                  .plan = plan,
                  .is_peer = true});
}

}  // namespace nnbench
