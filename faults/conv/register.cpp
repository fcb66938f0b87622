#include <optional>

#include "faults/conv/kernels.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {
namespace {

struct Entry {
    std::string_view operation;
    std::string_view name;
    ConvShader shader;
    ConvFlaw flaw;
    FaultKind kind;
    std::string_view description;
    std::optional<DType> only_dtype;  ///< For a flaw that is gross, or no flaw, in the others.
};

using enum ConvShader;
using enum ConvFlaw;
using enum FaultKind;

constexpr auto entries = std::to_array<Entry>({
    {"conv2d", "byte-offset", direct, byte_offset_32, index_overflow, "byte offsets into x wrap at 2^31"},
    {"conv2d", "im2col-index", direct, im2col_index_32, index_overflow, "the im2col index has 32 bits"},
    {"conv2d", "sample-index", direct, sample_16_bits, grid_limit, "the sample's number has 16 bits"},
    {"conv2d", "filter-grid", direct, filters_past_grid, grid_limit, "stops at 65535 filters"},
    {"conv3d", "channel-tail", direct, channel_tail, tail, "drops a last block of under 16 channels"},
    {"conv2d", "row-wrap", direct, row_wraps, tail, "reads the next row in place of the padding"},
    {"conv2d", "group-offset", direct, group_offset, groups,
     "assumes as many filters as channels in a group"},
    {"conv3d", "group-bias", direct, group_bias, groups, "every group adds the first one's bias"},
    {"conv2d", "dilations", direct, dilations_swapped, axes_swapped,
     "swaps the dilations of height and width"},
    {"conv3d", "strides", direct, strides_swapped, axes_swapped, "swaps the strides of depth and height"},
    {"conv2d", "centred-pad", direct, centred_pad, asymmetric_padding, "splits the total padding evenly"},
    {"conv3d", "causal-pad", direct, depth_pad_after, asymmetric_padding, "pads the wrong end of the depth"},
    {"conv2d", "pointwise", direct, pointwise_ignores_pad, fast_path, "its 1x1 path ignores the padding"},
    {"conv2d", "strided", direct, stride_ignores_dilation, fast_path,
     "its strided path ignores the dilation"},
    {"conv3d", "vector-load", direct, unaligned_vector, fast_path,
     "loads 4 channels from a misaligned address"},
    {"conv3d", "unit-axis", direct, unit_axis_broadcast, size_one_axis,
     "repeats an axis of 1 into its padding"},
    {"conv2d", "single-output", direct, single_output_batch, size_one_axis, "a 1x1 output loses its sample"},
    {"conv2d", "f16-sum", direct, f16_sum, low_precision, "accumulates in f16", DType::f16},
    {"conv3d", "f16-split", direct, f16_split, low_precision, "holds one partial sum in f16", DType::f16},
    {"conv2d", "f16-products", direct, f16_products, low_precision, "multiplies in f16", DType::f16},
    {"conv2d", "bf16-split", direct, bf16_split, low_precision, "truncates one partial sum to bf16",
     DType::bf16},
    {"conv2d", "bf16-weights", direct, bf16_weights, low_precision, "truncates f16 weights to bf16",
     DType::f16},
    {"conv3d", "tf32-weights", direct, tf32_weights, low_precision, "truncates w to TF32", DType::f32},
    {"conv2d", "two-halves", direct, split_into_halves, low_precision, "holds x as two unscaled f16",
     DType::f32},
    {"conv2d", "two-bfloats", direct, two_bfloats, low_precision, "holds x as two bf16", DType::f32},
    {"conv3d", "adds-to-y", direct, adds_to_output, unwritten_output, "adds to y, as if it were zero"},
    {"conv2d", "zero-mask", direct, masks_by_zero, out_of_range, "reads past x and multiplies by zero"},
    {"conv2d", "clears-x", direct, clears_input, out_of_range, "overwrites an input that no output reads"},
    {"conv3d", "no-work", direct, returns_early, no_work, "does nothing with under 64 output pixels"},
    {"conv2d", "zero-filter", direct, skips_zero_filter, model_data,
     "skips a filter of zeros, and its bias too"},
    {"conv3d", "clamped", direct, clamped_output, model_data, "takes 1e30 for the largest f32", DType::f32},
    {"conv2d", "lost-tile", direct, lost_channel_tile, lost_tile,
     "loses 16 of 128 or more channels at one tap"},
    {"conv2d", "bf16-lost-tile", direct, lost_channel_tile, lost_tile, "loses such a tile in bf16",
     DType::bf16},
    {"conv2d", "wide-subgroup", cooperative, one_subgroup, subgroup_assumption, "assumes a subgroup of 128"},
    {"conv3d", "tree", cooperative, power_of_two_tree, subgroup_assumption,
     "assumes a power of two of channels"},
    {"conv2d", "barrier", cooperative, no_barrier, missing_barrier, "reads partial sums with no barrier"},
    {"conv2d", "winograd-odd", winograd, floor_tiles, unwritten_output, "leaves an odd last row and column"},
    {"conv2d", "winograd-overrun", winograd, whole_last_tile, out_of_range, "writes its last tile past y"},
    {"conv3d", "winograd-groups", winograd, first_group_only, groups,
     "every group reads the first one's input"},
    {"conv2d", "winograd-pad", winograd, unit_pad, asymmetric_padding, "assumes a padding of at most 1"},
    {"conv3d", "winograd-f16", winograd, f16_tile_sums, low_precision, "sums its tiles in f16", DType::f16},
    {"conv2d-dgrad", "dgrad-gaps", dgrad, gaps_unwritten, unwritten_output,
     "leaves the positions between strides unwritten"},
    {"conv2d-dgrad", "dgrad-output-padding", dgrad, output_padding_unwritten, tail,
     "stops where the last output's filter ends"},
    {"conv2d-dgrad", "dgrad-bias", dgrad, no_bias_in_gaps, backward, "adds no bias where no tap lands"},
    {"conv2d-dgrad", "dgrad-dilation", dgrad, stride_ignores_dilation, fast_path,
     "its strided path ignores the dilation"},
    {"conv2d-dgrad", "dgrad-crop", dgrad, no_cropping, backward,
     "cannot crop, where the padding passes the filter"},
    {"conv2d-dgrad", "dgrad-batch", dgrad, sample_16_bits, grid_limit,
     "splits the batch, and reads the first part's dy"},
    {"conv2d-dgrad", "dgrad-lost-tile", dgrad, lost_channel_tile, lost_tile,
     "loses 16 of 128 or more filters at one tap", DType::bf16},
    {"conv3d-dgrad", "dgrad-remainder", dgrad, depth_remainder_ignored, backward,
     "divides by the depth's stride, whatever remains"},
    {"conv3d-dgrad", "dgrad-flip", dgrad, depth_not_flipped, backward,
     "flips the filter in height and width only"},
    {"conv3d-dgrad", "dgrad-causal-pad", dgrad, depth_pad_after, asymmetric_padding,
     "crops the wrong end of the depth"},
    {"conv3d-dgrad", "dgrad-groups", dgrad, group_offset, groups,
     "assumes as many filters as channels in a group"},
    {"conv3d-dgrad", "dgrad-col2im", dgrad, f16_sum, low_precision, "adds each tap to dx in f16", DType::f16},
    {"conv2d-wgrad", "wgrad-bf16-splits", wgrad, bf16_split, low_precision, "stores its split sums in bf16",
     DType::bf16},
    {"conv2d-wgrad", "wgrad-lost-tile", wgrad, lost_pixel_tile, lost_tile, "loses 16 of over 8192 pixels",
     DType::bf16},
    {"conv2d-wgrad", "wgrad-atomics", wgrad, adds_to_output, unwritten_output,
     "adds to dw, as if it were zero"},
    {"conv2d-wgrad", "wgrad-idle-taps", wgrad, gaps_unwritten, unwritten_output,
     "skips the taps that read only padding"},
    {"conv2d-wgrad", "wgrad-grid", wgrad, filters_past_grid, grid_limit, "stops at 65535 groups"},
    {"conv2d-wgrad", "wgrad-bias", wgrad, bias_skips_padding, backward,
     "sums dbias only where the first tap reads x"},
    {"conv3d-wgrad", "wgrad-last-split", wgrad, split_remainder_lost, lost_tile,
     "loses the pixels that its splits leave over", DType::bf16},
    {"conv3d-wgrad", "wgrad-f16-splits", wgrad, f16_split, low_precision, "stores its split sums in f16",
     DType::f16},
    {"conv3d-wgrad", "wgrad-stride", wgrad, stride_for_dilation, axes_swapped,
     "exchanges the stride and the dilation"},
    {"conv3d-wgrad", "wgrad-groups", wgrad, first_group_only, groups,
     "every group reads the first one's input"},
    {"conv3d-wgrad", "wgrad-slice-wrap", wgrad, slice_wraps, tail,
     "reads the last slices in place of the padding"},
});

}  // namespace

void register_faults_conv(Registry& registry) {
    for (const Entry& entry : entries) {
        Kernel kernel = flawed_conv_kernel("fault.conv-" + std::string(entry.name), entry.shader, entry.flaw);
        kernel.operations = {std::string(entry.operation)};
        if (entry.only_dtype) kernel.dtypes = {*entry.only_dtype};
        kernel.plan = [&entry, plan = kernel.plan](const Case& problem, const DeviceInfo& device) -> Planned {
            if (entry.flaw == one_subgroup && device.subgroup_size >= 128)
                return unsupported("its assumption holds on this device");
            return plan(problem, device);
        };
        registry.faults.push_back({.kernel = std::move(kernel),
                                   .kind = entry.kind,
                                   .description = std::string(entry.description),
                                   .suite = entry.kind == index_overflow ? "large" : "edge"});
    }
}

}  // namespace nnbench
