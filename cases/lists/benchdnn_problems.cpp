#include "cases/lists/benchdnn_problems.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/lists/benchdnn_descriptor.hpp"
#include "cases/lists/benchdnn_tags.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

using Added = std::expected<void, std::string>;

/// "f16", or the same for each tensor: "f16:f16:f16", and in the older form "f16f16f16".
std::expected<DType, std::string> common_dtype(std::string_view spelt) {
    std::string types = lowercase(spelt);
    std::erase(types, ':');
    for (const DType dtype : all_dtypes) {
        std::string_view rest = types;
        while (rest.starts_with(to_string(dtype))) rest.remove_prefix(to_string(dtype).size());
        if (rest.empty() && !types.empty()) return dtype;
    }
    return std::unexpected(fmt::format("data type {}", spelt));
}

/// nnbench holds a bias in the case's dtype, also where the list has it in f32.
std::expected<bool, std::string> has_typed_bias(const BenchdnnVariant& variant, DType dtype) {
    const std::string_view type = variant.get("bia-dt", "undef");
    if (type == "undef" || type == "f32" || type == to_string(dtype)) return type != "undef";
    return std::unexpected(fmt::format("bias data type {}", type));
}

Index batch_of(const BenchdnnVariant& variant, Index described) {
    const Index batch = parse_integer("--mb", variant.get("mb", "0"), 0);
    return batch == 0 ? described : batch;
}

Added add_benchdnn_conv(const ConvDescriptor& descriptor, bool is_transposed, const BenchdnnVariant& variant,
                        const Mention& mention, CaseListBuilder& list) {
    const auto bias = has_typed_bias(variant, mention.dtype);
    if (!bias) return std::unexpected(bias.error());
    const auto layout =
        layout_of_tags({variant.get("stag", "any"), variant.get("wtag", "any"), variant.get("dtag", "any")});
    if (!layout) return std::unexpected(layout.error());
    if (descriptor.is_cropped) return std::unexpected("negative padding");

    const std::string_view direction = variant.get("dir", "fwd_b");
    ConvShape shape = descriptor.shape;
    shape.n = batch_of(variant, shape.n);
    shape.bias = *bias || direction == "fwd_b" || direction == "bwd_wb";
    shape.layout = *layout;
    const auto add = [&](ConvDirection pass) {
        if (is_transposed) return list.add_transposed_convolution(shape, descriptor.rank, pass, mention);
        list.add_convolution(shape, descriptor.rank, pass, mention);
    };
    if (direction.starts_with("fwd")) add(ConvDirection::forward);
    if (direction.starts_with("bwd_d")) add(ConvDirection::dgrad);
    if (direction.starts_with("bwd_w") || direction == "bwd_dw") add(ConvDirection::wgrad);
    return {};
}

std::expected<ListedNorm, std::string> listed_norm(const BenchdnnVariant& variant, std::string_view operation,
                                                   std::string eps) {
    const std::string_view flags = variant.get("flags", "");
    if (flags.contains('G')) return std::unexpected("a norm with given statistics");
    if (flags.find_first_not_of("CHM") != std::string_view::npos && flags != "none")
        return std::unexpected(fmt::format("the flags {}", flags));
    const bool is_rms = flags.contains('M');
    if (is_rms && operation != "layernorm") return std::unexpected(fmt::format("the flags {}", flags));
    if (flags.contains('H') && (is_rms || !flags.contains('C')))
        return std::unexpected("a shift without a scale, or in an rmsnorm");
    return ListedNorm{is_rms ? "rmsnorm" : operation, variant.get("dir", "fwd_d").starts_with("bwd"),
                      flags.contains('H')   ? ListedAffine::both
                      : flags.contains('C') ? ListedAffine::scale
                                            : ListedAffine::none,
                      std::move(eps)};
}

/// The source's tag and the destination's, from "abx" or "abx:any".
std::pair<std::string_view, std::string_view> tag_pair(const BenchdnnVariant& variant) {
    const std::string_view tags = variant.get("tag", "abx");
    const std::size_t colon = tags.find(':');
    return {tags.substr(0, colon), colon == std::string_view::npos ? "any" : tags.substr(colon + 1)};
}

/// The sizes with `axis` last, if its elements lie together and the output is laid out as the input is.
std::expected<std::vector<Index>, std::string> as_rows(std::vector<Index> sizes, std::size_t axis,
                                                       std::string_view source_tag,
                                                       std::string_view destination_tag) {
    if (axis >= sizes.size()) return std::unexpected("an axis that the tensor lacks");
    const auto order = axis_order_of_tag(source_tag, sizes.size());
    if (!order) return std::unexpected(order.error());
    if (destination_tag != "any" && axis_order_of_tag(destination_tag, sizes.size()) != order)
        return std::unexpected(skip_reason::mixed_layouts);
    for (const char faster : order->substr(order->find(static_cast<char>('a' + axis)) + 1)) {
        if (sizes[faster - 'a'] > 1 && sizes[axis] > 1) return std::unexpected(skip_reason::strided_axis);
    }
    std::swap(sizes[axis], sizes.back());
    return sizes;
}

Added add_benchdnn_lnorm(const std::vector<Index>& sizes, const BenchdnnVariant& variant,
                         const Mention& mention, CaseListBuilder& list) {
    const auto norm = listed_norm(variant, "layernorm", benchdnn_eps);
    if (!norm) return std::unexpected(norm.error());
    const auto [source, destination] = tag_pair(variant);
    return as_rows(sizes, sizes.size() - 1, source, destination)
        .transform([&](const std::vector<Index>& rows) {
            list.add_row_norm(*norm, rows, rows.size() - 1, mention);
        });
}

Added add_benchdnn_gnorm(const GroupNormDescriptor& descriptor, const BenchdnnVariant& variant,
                         const Mention& mention, CaseListBuilder& list) {
    const auto norm = listed_norm(variant, "groupnorm", descriptor.eps);
    if (!norm) return std::unexpected(norm.error());
    std::vector<Index> sizes = descriptor.sizes;
    sizes[0] = batch_of(variant, sizes[0]);
    const auto [source, destination] = tag_pair(variant);
    return layout_of_tags({source, destination}).transform([&](Layout layout) {
        list.add_group_norm(*norm, sizes, descriptor.groups, layout, mention);
    });
}

Added add_benchdnn_softmax(std::vector<Index> sizes, const BenchdnnVariant& variant, const Mention& mention,
                           CaseListBuilder& list) {
    if (variant.get("dir", "fwd_d").starts_with("bwd")) return std::unexpected(skip_reason::softmax_backward);
    const std::string algorithm = lowercase(variant.get("alg", "softmax"));
    const bool is_log = is_among(algorithm, "logsoftmax softmax_log");
    if (!is_log && !is_among(algorithm, "softmax softmax_accurate"))
        return std::unexpected(fmt::format("the algorithm {}", algorithm));
    sizes[0] = batch_of(variant, sizes[0]);
    return as_rows(sizes, parse_integer("--axis", variant.get("axis", "1"), 0), variant.get("stag", "abx"),
                   variant.get("dtag", "any"))
        .transform([&](const std::vector<Index>& rows) {
            list.add_softmax(is_log, rows, rows.size() - 1, mention);
        });
}

/// Whether the matrices of a batch are row-major, and lie one after the other.
std::expected<bool, std::string> is_row_major(std::string_view tag, std::size_t rank) {
    const auto order = axis_order_of_tag(tag, rank);
    if (!order) return std::unexpected(order.error());
    std::string swapped = *order;
    std::swap(swapped[rank - 2], swapped[rank - 1]);
    if (!std::ranges::is_sorted(*order) && !std::ranges::is_sorted(swapped))
        return std::unexpected(fmt::format("layout {}", tag));
    return std::ranges::is_sorted(*order);
}

std::expected<std::string_view, std::string> activation_of(std::string_view post_ops) {
    if (post_ops.empty()) return "identity";
    if (post_ops == "relu" || post_ops == "eltwise_relu") return "relu";
    if (is_among(post_ops, "gelu_erf eltwise_gelu_erf")) return "gelu";
    if (is_among(post_ops, "gelu_tanh eltwise_gelu_tanh")) return "gelu-tanh";
    if (is_among(post_ops, "swish:1 swish:1.0 eltwise_swish:1 eltwise_swish:1.0")) return "swish";
    return std::unexpected("the option --attr-post-ops");
}

Added add_benchdnn_matmul(const DimsDescriptor& descriptor, const BenchdnnVariant& variant,
                          const Mention& mention, CaseListBuilder& list) {
    const std::span<const Index> a = descriptor.tensors[0];
    const std::span<const Index> b = descriptor.tensors[1];
    const std::size_t rank = a.size();
    if (is_past_limits(a) || is_past_limits(b)) return std::unexpected(skip_reason::too_large);
    const auto bias = has_typed_bias(variant, mention.dtype);
    if (!bias) return std::unexpected(bias.error());
    const auto activation = activation_of(variant.get("attr-post-ops", ""));
    if (!activation) return std::unexpected(activation.error());
    const std::array orders{is_row_major(variant.get("stag", "abx"), rank),
                            is_row_major(variant.get("wtag", "abx"), rank),
                            is_row_major(variant.get("dtag", "abx"), rank)};
    for (const auto& order : orders) {
        if (!order) return std::unexpected(order.error());
    }
    if (!*orders[2]) return std::unexpected("a column-major result");
    if (*bias && parse_integer("--bia_mask", variant.get("bia_mask", "2"), 0) != Index{1} << (rank - 1))
        return std::unexpected("a bias that is not one value for each column");

    ListedMatmul product{.batch = checked_product(a.first(rank - 2)),
                         .m = a[rank - 2],
                         .n = b[rank - 1],
                         .k = a[rank - 1],
                         .is_a_row_major = *orders[0],
                         // Weights that are left to the library lie as a linear layer's do.
                         .is_b_row_major = *orders[1] && variant.get("wtag", "") != "any",
                         .bias = *bias,
                         .activation = *activation};
    if (!std::ranges::equal(a.first(rank - 2), b.first(rank - 2))) {
        if (checked_product(b.first(rank - 2)) > 1 || !product.is_a_row_major)
            return std::unexpected("a broadcast batch");
        product.m *= std::exchange(product.batch, 1);
    }
    list.add_matmul(product, mention);
    return {};
}

/// `add(variant, mention, list)` is called once the problem is known to have a dtype and no other feature.
BenchdnnReader checked_reader(std::string name, bool is_empty, auto add) {
    return [name = std::move(name), is_empty, add](const BenchdnnVariant& variant, const std::string& origin,
                                                   CaseListBuilder& list) -> Added {
        const bool has_two_types = variant.values.contains("sdt") || variant.values.contains("ddt");
        const auto dtype = common_dtype(
            has_two_types ? fmt::format("{}:{}", variant.get("sdt", "f32"), variant.get("ddt", "f32"))
                          : std::string(variant.get("dt", "f32")));
        if (!dtype) return std::unexpected(dtype.error());
        if (!variant.feature.empty()) return std::unexpected(fmt::format("the option --{}", variant.feature));
        if (is_empty) return std::unexpected("an empty tensor");
        return add(variant, Mention{*dtype, origin, name}, list);
    };
}

}  // namespace

BenchdnnReader benchdnn_reader(std::string_view driver, std::string_view descriptor) try {
    if (driver == "conv" || driver == "deconv") {
        const ConvDescriptor conv = parse_conv_descriptor(descriptor, driver == "deconv");
        return checked_reader(conv.name, false, std::bind_front(add_benchdnn_conv, conv, driver == "deconv"));
    }
    if (driver == "gnorm") {
        const GroupNormDescriptor norm = parse_group_norm_descriptor(descriptor);
        return checked_reader(norm.name, std::ranges::contains(norm.sizes, 0),
                              std::bind_front(add_benchdnn_gnorm, norm));
    }
    const DimsDescriptor dims = parse_dims_descriptor(descriptor);
    const auto& tensors = dims.tensors;
    const bool is_empty = std::ranges::contains(std::views::join(tensors), 0);
    if (driver != "matmul") {
        if (tensors.size() > 1) throw RequestError(fmt::format("{} has the sizes of one tensor", driver));
        if (driver == "lnorm")
            return checked_reader(dims.name, is_empty, std::bind_front(add_benchdnn_lnorm, tensors[0]));
        return checked_reader(dims.name, is_empty, std::bind_front(add_benchdnn_softmax, tensors[0]));
    }
    if (tensors.size() < 2 || tensors[0].size() < 2 || tensors[1].size() < 2 ||
        tensors[0].back() != tensors[1].end()[-2])
        throw RequestError("a matmul is ...xMxK:...xKxN");
    // Only a grouped matmul's factors differ in their axes.
    if (tensors[0].size() != tensors[1].size())
        return
            [](const auto&...) -> Added { return std::unexpected("factors with different numbers of axes"); };
    return checked_reader(dims.name, is_empty, std::bind_front(add_benchdnn_matmul, dims));
} catch (const RequestError& error) {
    throw RequestError(fmt::format("bad descriptor '{}': {}", descriptor, error.what()));
}

}  // namespace nnbench
