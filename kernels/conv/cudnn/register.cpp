#include "harness/core/registry.hpp"
#include "kernels/common/cudnn/peer.hpp"

namespace nnbench {

void register_kernels_conv_cudnn(Registry& registry) {
    const auto add = [&](const char* name, Precision precision) {
        registry.add({.name = name,
                      .operations = {"conv3d", "conv2d", "conv3d-dgrad", "conv2d-dgrad", "conv3d-wgrad",
                                     "conv2d-wgrad"},
                      .api = Api::hip,
                      .plan = std::bind_front(cudnn::plan_search, "nnbench_cudnn_convolution", precision),
                      .is_peer = true,
                      .dtypes = every_dtype()});
    };
    add("cudnn", Precision::f32);
    add("cudnn-tf32", Precision::tf32);
}

}  // namespace nnbench
