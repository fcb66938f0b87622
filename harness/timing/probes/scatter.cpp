#include "harness/timing/probes/scatter.hpp"

#include <algorithm>
#include <cstring>

#include "harness/core/programs.hpp"

namespace nnbench {
namespace {

/// As in scatter.slang.
constexpr Index scatter_threads = 256;

/// Calls `move(dense offset, placed offset, size)` for every element, all three in bytes.
void for_each_element(const TensorSpec& spec, const Placement& placement, const auto& move) {
    const Index row = spec.shape.empty() ? 1 : spec.shape.back();
    const Index step = spec.shape.empty() ? 1 : placement.strides.back();
    with_element_type(spec.dtype, [&]<typename Element> {
        constexpr Index size = sizeof(Element);
        parallel_for(spec.elements(), element_grain, [&](Index index, Index end) {
            while (index < end) {
                const Index row_end = std::min(end, index - index % row + row);
                for (Index at = placement.position(spec.shape, index); index < row_end; ++index, at += step)
                    move(index * size, at * size, size);
            }
        });
    });
}

Launch placing_launch(const BufferRef& from, bool is_broadcast, const TensorSpec& spec,
                      const Placement& placement, const BufferRef& table, const DeviceInfo& device) {
    const auto halves = static_cast<std::uint32_t>(size_of(spec.dtype) / 2);
    return {.program = device.api == Api::vulkan
                           ? slang_program("harness/timing/probes/scatter")
                           : hip_program("harness/timing/probes/scatter.hip", "scatter", DType::f32),
            .arguments = {from, BufferRef{spec.name}, table, spec.elements(),
                          static_cast<std::uint32_t>(spec.shape.size()), halves, is_broadcast ? 0U : halves},
            .grid = folded_grid(ceil_div(spec.elements(), scatter_threads), device),
            .workgroup = {scatter_threads, 1, 1},
            .on_host = [=](std::span<void* const> addresses) {
                (is_broadcast ? broadcast : scatter)(static_cast<std::byte*>(addresses[0]),
                                                     static_cast<std::byte*>(addresses[1]), spec, placement);
            }};
}

}  // namespace

void scatter(const std::byte* dense, std::byte* placed, const TensorSpec& spec, const Placement& placement) {
    for_each_element(spec, placement,
                     [=](Index from, Index to, Index size) { std::memcpy(placed + to, dense + from, size); });
}

void gather(const std::byte* placed, std::byte* dense, const TensorSpec& spec, const Placement& placement) {
    for_each_element(spec, placement,
                     [=](Index to, Index from, Index size) { std::memcpy(dense + to, placed + from, size); });
}

void broadcast(const std::byte* element, std::byte* placed, const TensorSpec& spec,
               const Placement& placement) {
    for_each_element(spec, placement,
                     [=](Index /*from*/, Index to, Index size) { std::memcpy(placed + to, element, size); });
}

std::vector<Index> axis_table(const TensorSpec& spec, const Placement& placement) {
    std::vector<Index> table;
    for (auto axis = spec.shape.size(); axis-- > 0;)
        table.insert(table.end(), {spec.shape[axis], placement.strides[axis]});
    return table;
}

Launch scatter_launch(const BufferRef& dense, const TensorSpec& spec, const Placement& placement,
                      const BufferRef& table, const DeviceInfo& device) {
    return placing_launch(dense, false, spec, placement, table, device);
}

Launch broadcast_launch(const BufferRef& element, const TensorSpec& spec, const Placement& placement,
                        const BufferRef& table, const DeviceInfo& device) {
    return placing_launch(element, true, spec, placement, table, device);
}

}  // namespace nnbench
