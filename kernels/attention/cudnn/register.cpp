#include "harness/core/registry.hpp"
#include "kernels/common/cudnn/peer.hpp"
#include "references/attention/shape.hpp"

namespace nnbench {
namespace {

/// The limits are those that cuDNN's frontend checks before it builds a graph.
Planned plan_fused_attention(const Case& problem, const DeviceInfo& device) {
    if (format_of(problem.dtype).bits != 16) return unsupported("cuDNN's fused attention needs f16 or bf16");
    const attention::Shape shape(problem);
    if (shape.dim % 8 != 0) return unsupported("cuDNN needs a dim that is a multiple of 8");
    if (shape.empty_queries() > 0) return unsupported("cuDNN takes no rows without a key");
    if (shape.keys == 1) return unsupported("cuDNN needs more than one key");
    return cudnn::plan_search("nnbench_cudnn_attention", Precision::f32, problem, device);
}

}  // namespace

void register_kernels_attention_cudnn(Registry& registry) {
    registry.add({.name = "cudnn",
                  .operations = {"attention"},
                  .api = Api::hip,
                  .plan = plan_fused_attention,
                  .is_peer = true,
                  .dtypes = every_dtype()});
}

}  // namespace nnbench
