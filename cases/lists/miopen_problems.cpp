#include "cases/lists/miopen_problems.hpp"

#include <algorithm>

namespace nnbench {
namespace {

/// Whether each is the backward one.
std::vector<bool> miopen_passes(const MiopenFlags& flags, std::string_view fallback) {
    const Index passes = flags.integer('F', "--forw", fallback, 0, 3);
    if (passes == 1 || passes == 2) return {passes == 2};
    return {false, true};
}

/// From -n, -c, -D, -H and -W, less those that are 0.
std::vector<Index> flagged_sizes(const MiopenFlags& flags, std::string_view outer, std::string_view spatial) {
    std::vector<Index> sizes{
        flags.integer('n', "--batchsize", outer), flags.integer('c', "--in_channels", outer),
        flags.integer('D', "--in_d", spatial, 0), flags.integer('H', "--in_h", spatial, 0),
        flags.integer('W', "--in_w", spatial, 0)};
    std::erase(sizes, 0);
    return sizes;
}

/// layernorm has the modes 0 and 1, and t5layernorm, which is rmsnorm, 5 and 6.
void read_row_norm(bool is_rms, const MiopenFlags& flags, const Mention& mention, CaseListBuilder& list) {
    const std::string_view tensor = flags.text('X', "--input", "100x3x32x32");
    if (tensor.contains(',')) return list.skip("a tensor with a layout or strides of its own");
    // MIOpen logs the sizes in the flags of an older driver, and leaves out which axes are normalised.
    const bool has_size_flags = !flags.text('n', "--batchsize", "").empty();
    const std::vector<Index> sizes =
        has_size_flags ? flagged_sizes(flags, "1", "0") : parse_sizes("--input", tensor);
    const Index last = std::ssize(sizes) - 1;
    const Index first_column =
        is_rms ? last
               : flags.integer('o', "--normalized_dim", fmt::to_string(has_size_flags ? last : 3), 0, last);
    const Index plain_mode = is_rms ? 5 : 0;
    const bool has_weights =
        flags.integer('m', "--mode", fmt::to_string(plain_mode), plain_mode, plain_mode + 1) > plain_mode;
    for (const bool is_backward : miopen_passes(flags, is_rms ? "0" : "1")) {
        list.add_row_norm({is_rms ? "rmsnorm" : "layernorm", is_backward,
                           !has_weights ? ListedAffine::none
                           : is_rms     ? ListedAffine::scale
                                        : ListedAffine::both,
                           std::string(flags.text('e', "--eps", "1e-5"))},
                          sizes, first_column, mention);
    }
}

void read_layernorm(const MiopenFlags& flags, bool /*is_logged*/, const Mention& mention,
                    CaseListBuilder& list) {
    read_row_norm(false, flags, mention, list);
}

void read_t5layernorm(const MiopenFlags& flags, bool /*is_logged*/, const Mention& mention,
                      CaseListBuilder& list) {
    read_row_norm(true, flags, mention, list);
}

void read_groupnorm(const MiopenFlags& flags, bool is_logged, const Mention& mention, CaseListBuilder& list) {
    // A log leaves out the axes that the tensor lacks.
    const std::vector<Index> sizes = flagged_sizes(flags, "32", is_logged ? "0" : "14");
    const auto affine =
        flags.integer('m', "--mode", "0", 0, 1) == 1 ? ListedAffine::both : ListedAffine::none;
    for (const bool is_backward : miopen_passes(flags, "1")) {
        list.add_group_norm({"groupnorm", is_backward, affine, std::string(flags.text('e', "--eps", "1e-5"))},
                            sizes, flags.integer('g', "--num_groups", "4"), Layout::first, mention);
    }
}

bool blends_result(const MiopenFlags& flags) {
    Parameters factors{{"--alpha", std::string(flags.text('A', "--alpha", "1"))},
                       {"--beta", std::string(flags.text('B', "--beta", "0"))}};
    ParameterReader reader(factors);
    return reader.real("--alpha", -1e38, 1e38) != 1 || reader.real("--beta", -1e38, 1e38) != 0;
}

constexpr const char* blended_result = "an alpha other than 1, or a beta other than 0";

void read_softmax(const MiopenFlags& flags, bool /*is_logged*/, const Mention& mention,
                  CaseListBuilder& list) {
    const std::array sizes{flags.integer('n', "--batchsize", "100"), flags.integer('c', "--in_channels", "3"),
                           flags.integer('H', "--in_h", "32"), flags.integer('W', "--in_w", "32")};
    if (blends_result(flags)) return list.skip(blended_result);
    const bool is_over_channels = flags.integer('m', "--mode", "1", 0, 1) == 1;
    if (is_over_channels && (sizes[2] > 1 || sizes[3] > 1)) return list.skip(skip_reason::strided_axis);
    for (const bool is_backward : miopen_passes(flags, "0")) {
        if (is_backward) {
            list.skip(skip_reason::softmax_backward);
        } else {
            list.add_softmax(flags.integer('a', "--algorithm", "1", 0, 2) == 2, sizes, 1, mention);
        }
    }
}

void read_gemm(const MiopenFlags& flags, bool /*is_logged*/, const Mention& mention, CaseListBuilder& list) {
    if (blends_result(flags)) return list.skip(blended_result);
    ListedMatmul product{.batch = flags.integer('b', "--batch_count", "1"),
                         .m = flags.integer('m', "--a_h", "256"),
                         .n = flags.integer('n', "--b_w", "256"),
                         .k = flags.integer('k', "--a_w", "256"),
                         .is_a_row_major = flags.integer('u', "--transA", "0", 0) == 0,
                         .is_b_row_major = flags.integer('v', "--transB", "0", 0) == 0};
    // In column-major memory lies the transposed product of the factors' transposes.
    if (flags.integer('C', "--isColMajor", "0", 0) != 0) {
        std::swap(product.m, product.n);
        std::swap(product.is_a_row_major, product.is_b_row_major);
    }
    list.add_matmul(product, mention);
}

constexpr std::string_view conv_long_flags =
    "in_d in_h in_w fil_d fil_h fil_w pad_d pad_h pad_w conv_stride_d conv_stride_h conv_stride_w dilation_d "
    "dilation_h dilation_w batchsize in_channels out_channels group_count spatial_dim bias mode pad_mode "
    "forw in_layout fil_layout out_layout in_cast_type out_cast_type wei_cast_type pad_val tensor_vect "
    "vector_length trans_output_pad_d trans_output_pad_h trans_output_pad_w time verify iter search solution "
    "wall printconv verification_cache dump_output in_data weights in_bias dout_data gpualloc";
constexpr std::string_view conv_short_flags = "!HW@yx$pq#uv^ljnckg_bmzFIfOUTRrZL%YXtVisSwPCodeaDG";

constexpr std::string_view norm_long_flags =
    "forw input batchsize in_channels in_d in_h in_w eps normalized_dim num_groups mode iter verify time "
    "wall";
constexpr std::string_view norm_short_flags = "FXncDHWeogmiVtw";

constexpr auto miopen_drivers = std::to_array<MiopenDriver>({
    {"conv", read_miopen_convolution, "-t", conv_long_flags, conv_short_flags},
    {"layernorm", read_layernorm, "-m", norm_long_flags, norm_short_flags},
    {"t5layernorm", read_t5layernorm, "-m", norm_long_flags, norm_short_flags},
    {"groupnorm", read_groupnorm, "-F", norm_long_flags, norm_short_flags},
    {"softmax", read_softmax, "-B",
     "forw batchsize in_channels in_h in_w alpha beta algorithm mode iter verify time wall", "FncHWABamiVtw"},
    {"gemm", read_gemm, "-n",
     "forw batch_count isColMajor a_h a_w b_w alpha beta transA transB iter verify time", "FbCmknABuviVt"},
});

}  // namespace

std::optional<MiopenDriver> find_miopen_driver(std::string_view command) {
    for (const MiopenDriver& driver : miopen_drivers) {
        if (!command.starts_with(driver.name)) continue;
        const std::string_view type = command.substr(driver.name.size());
        if (type.empty() || type.starts_with("fp") || type.starts_with("bfp") || type.starts_with("int"))
            return driver;
    }
    return std::nullopt;
}

}  // namespace nnbench
