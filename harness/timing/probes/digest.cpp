#include "harness/timing/probes/digest.hpp"

#include <algorithm>

#include "harness/core/programs.hpp"

namespace nnbench {

Launch digest_launch(const BufferRef& memory, Index bytes, const BufferRef& digest, std::uint32_t key,
                     const DeviceInfo& device) {
    constexpr Index lanes = std::tuple_size_v<Digest>;
    const Index vectors = bytes / 16;
    // lavapipe ends a loop after 65535 rounds.
    const Index fewest = ceil_div(vectors, lanes << 14);
    const Index workgroups =
        std::min(ceil_div(vectors, lanes), std::max<Index>(8 * device.compute_units, fewest));
    return {.program = device.api == Api::vulkan
                           ? slang_program("harness/timing/probes/digest")
                           : hip_program("harness/timing/probes/digest.hip", "add_digest", DType::f32),
            .arguments = {memory, digest, vectors, key},
            .grid = {workgroups, 1, 1},
            .workgroup = {lanes, 1, 1}};
}

}  // namespace nnbench
