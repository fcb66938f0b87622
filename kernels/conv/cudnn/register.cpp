#include "harness/backends/hip/loader.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/registry.hpp"
#include "kernels/conv/cudnn/search.hpp"

namespace nnbench {
namespace {

Planned search(const Case& problem, Precision precision, Backend& backend) {
    const auto entry = load_module_entry(library_folder() / "nnbench-cudnn.so", "nnbench_cudnn_search");
    if (!entry) return unsupported(entry.error());
    Planned planned;
    reinterpret_cast<decltype(&nnbench_cudnn_search)>(*entry)(problem, precision, backend, planned);
    return planned;
}

Planned plan(const Case& problem, const DeviceInfo& device, Precision precision) {
    if (!device.architecture.starts_with("sm_")) return unsupported("needs an NVIDIA GPU");
    if (precision == Precision::tf32 && problem.dtype != DType::f32) return unsupported("is for f32 cases");
    return Plan{.promise = {.accumulate = precision},
                .search = [=](Backend& backend) { return search(problem, precision, backend); }};
}

}  // namespace

void register_kernels_conv_cudnn(Registry& registry) {
    const auto add = [&](const char* name, Precision precision) {
        registry.add({.name = name,
                      .operations = {"conv3d", "conv2d", "conv3d-dgrad", "conv2d-dgrad", "conv3d-wgrad",
                                     "conv2d-wgrad"},
                      .api = Api::hip,
                      .plan = [=](const Case& problem,
                                  const DeviceInfo& device) { return plan(problem, device, precision); },
                      .is_peer = true,
                      .dtypes = every_dtype()});
    };
    add("cudnn", Precision::f32);
    add("cudnn-tf32", Precision::tf32);
}

}  // namespace nnbench
