#include <array>

#include <fmt/format.h>

#include "faults/attention/faulty.hpp"
#include "harness/core/registry.hpp"
#include "kernels/attention/key_split.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench {
namespace attention {
namespace {

struct Planted {
    const char* name;
    FaultKind kind;
    const char* description;
};

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<Planted>({
    {"wrong-corner", key_pair, "aligns a bottom-right mask to the top left"},
    {"strict-mask", tail, "loses the diagonal's key where it begins a tile of 64"},
    {"finite-mask", model_data, "masks with -10000 in place of minus infinity"},
    {"interleaved-heads", groups, "gives head h the key head h % kv_heads"},
    {"missed-rescale", model_data, "does not rescale its sums when the last key raises the maximum"},
    {"zero-maximum", activation_overflow, "starts the running maximum at 0"},
    {"padded-keys", tail, "counts the zeros that fill its last tile as keys"},
    {"empty-row", size_one_axis, "divides 0 by 0 in a row with no key"},
    {"lost-split", lost_tile, "leaves out the last split of the keys if it is not whole"},
    {"lost-tile", lost_tile, "leaves out 16 keys of a long sequence"},
    {"unweighted-splits", lost_tile, "merges splits as if they had the same maximum"},
    {"base-two-lse", fast_path, "takes the logarithm in lse to base 2"},
    {"padded-scale", fast_path, "takes its scale from the dim padded to a multiple of 8"},
    {"narrow-scores", low_precision, "rounds the scores to 11 bits"},
    {"f16-sums", low_precision, "rounds its weighted sums to 11 bits"},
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
    Index number = 0;
    for (const attention::Planted& fault : attention::planted) {
        registry.faults.push_back({.kernel = {.name = fmt::format("fault.attention-{}", fault.name),
                                              .operations = {"attention"},
                                              .plan = std::bind_front(attention::plan_faulty, ++number)},
                                   .kind = fault.kind,
                                   .description = fault.description});
    }
}

}  // namespace nnbench
