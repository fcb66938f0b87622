#include "faults/conv/kernels.hpp"
#include "faults/stale/epilogue.hpp"

namespace nnbench {

void register_faults_conv_stale(Registry& registry) {
    const Kernel right = flawed_conv_kernel("", ConvShader::direct, ConvFlaw::none);
    add_stale_faults(registry, "conv", right, "y");
}

}  // namespace nnbench
