#include <array>
#include <functional>

#include "faults/attention/faulty.hpp"
#include "faults/planted_fault.hpp"
#include "faults/shape_fault.hpp"
#include "faults/stale/epilogue.hpp"
#include "harness/core/registry.hpp"
#include "kernels/attention/key_split.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench {
namespace attention {
namespace {

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"wrong-corner", "attention", key_pair, "aligns a bottom-right mask to the top left"},
    {"strict-mask", "attention", tail, "loses the diagonal's key where it begins a tile of 64"},
    {"finite-mask", "attention", model_data, "masks with -10000 in place of minus infinity"},
    {"interleaved-heads", "attention", groups, "gives head h the key head h % kv_heads"},
    {"missed-rescale", "attention", model_data,
     "does not rescale its sums when the last key raises the maximum"},
    {"zero-maximum", "attention", activation_overflow, "starts the running maximum at 0"},
    {"finite-maximum", "attention", activation_overflow, "starts the running maximum at -65504"},
    {"padded-keys", "attention", tail, "counts the zeros that fill its last tile as keys"},
    {"empty-row", "attention", size_one_axis, "divides 0 by 0 in a row with no key"},
    {"lost-split", "attention", lost_tile, "leaves out the last split of the keys if it is not whole"},
    {"lost-tile", "attention", lost_tile, "leaves out 16 keys of a long sequence"},
    {"unweighted-splits", "attention", lost_tile, "merges splits as if they had the same maximum"},
    {"base-two-lse", "attention", fast_path, "takes the logarithm in lse to base 2"},
    {"padded-scale", "attention", fast_path, "takes its scale from the dim padded to a multiple of 8"},
    {"narrow-scores", "attention", low_precision, "rounds the scores to 11 bits"},
    {"f16-sums", "attention", low_precision, "rounds its weighted sums to 11 bits"},
});

constexpr auto shape_faults = std::to_array<ShapeFault>({
    {"attention-short-keys", "attention", large_key, "counts at most 65536 keys",
     [](const Case& problem) { return capped(problem, "keys", 65'536); }},
    {"attention-aligned-grid", "attention", aligned_only,
     "takes only whole vectors of a head, and ignores the batch past one grid axis",
     [](const Case& problem) { return capped(problem, "batch", 65'535); },
     [](const Case& problem) { return problem.size("dim") % 4 == 0; }},
});

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    const Shape shape(problem);
    if (problem.largest_tensor() > Index{1} << 28) return unsupported("has 32-bit indices");
    const Index elements = shape.rows() * shape.dim;
    const Index split_keys = std::min<Index>(50'000 / (shape.dim + 4), 256);
    Plan plan{.workspace_bytes = 3 * elements * size_of(DType::f32)};
    const Index splits = ceil_div(shape.keys, split_keys);
    for (Index split = 0; split < splits; ++split) {
        std::vector<Argument> arguments{BufferRef{"q"}, BufferRef{"k"},   BufferRef{"v"},
                                        BufferRef{"o"}, BufferRef{"lse"}, workspace()};
        append_sizes(shape, splits, split_keys, arguments);
        arguments.emplace_back(static_cast<std::int32_t>(split));
        plan.steps.emplace_back(
            Launch{.program = slang_program("faults/attention/faulty", problem.dtype, {number}),
                   .arguments = std::move(arguments),
                   .grid = folded_grid(ceil_div(elements, 64), device)});
    }
    return plan;
}

}  // namespace attention

void register_faults_attention(Registry& registry) {
    FaultyShader{attention::plan_faulty}.add_all("attention", attention::planted, registry);
    const Kernel right{.operations = {"attention"}, .plan = std::bind_front(attention::plan_faulty, 0)};
    add_shape_faults(attention::shape_faults, right.plan, registry);
    add_stale_faults(registry, "attention", right, "o");
}

}  // namespace nnbench
