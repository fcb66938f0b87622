#include <algorithm>

#include "cases/lists/miopen_problems.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

ConvAxis read_axis(const MiopenFlags& flags, int number) {
    const auto read = [&](std::string_view letters, std::string_view stem, std::string_view fallback,
                          Index minimum) {
        return flags.integer(letters[number], fmt::format("--{}_{}", stem, "dhw"[number]), fallback, minimum);
    };
    const Index pad = read("$pq", "pad", "0", 0);
    return {.in = read("!HW", "in", "32", 1),
            .filter = read("@yx", "fil", "3", 1),
            .stride = read("#uv", "conv_stride", "1", 1),
            .dilation = read("^lj", "dilation", "1", 1),
            .pad = pad,
            .pad_end = pad};
}

void apply_pad_mode(std::string_view mode, std::span<ConvAxis> axes) {
    constexpr std::array<std::string_view, 3> modes{"default", "same", "valid"};
    const std::string_view chosen = modes[choose("--pad_mode", mode, modes)];
    const auto are_all_one = [&](Index ConvAxis::* field) {
        return std::ranges::count(axes, 1, field) == std::ssize(axes);
    };
    // MIOpenDriver ignores the mode of a dilated filter.
    if (chosen == "default" || (!are_all_one(&ConvAxis::dilation) && !are_all_one(&ConvAxis::filter))) return;
    for (ConvAxis& axis : axes) {
        const Index rest = (axis.in - 1) % axis.stride + 1;
        axis.pad = axis.pad_end = chosen == "same" ? std::max<Index>(axis.filter - rest, 0) / 2 : 0;
    }
}

bool has_cast(const MiopenFlags& flags) {
    return flags.text('U', "--in_cast_type", "-1") != "-1" ||
           flags.text('R', "--wei_cast_type", "-1") != "-1" ||
           flags.text('T', "--out_cast_type", "-1") != "-1";
}

/// The flags describe the layer's input, which is the convolution's output. False if the layer's output is
/// empty.
bool transpose_sizes(const MiopenFlags& flags, int rank, ConvShape& shape) {
    std::swap(shape.c, shape.k);
    for (int number = 3 - rank; number < 3; ++number) {
        ConvAxis& axis = shape.axes[number];
        const std::string name = fmt::format("--trans_output_pad_{}", "dhw"[number]);
        axis.in = checked_product(std::array{axis.in - 1, axis.stride}) +
                  checked_product(std::array{axis.filter - 1, axis.dilation}) + 1 - 2 * axis.pad +
                  flags.integer("%YX"[number], name, "0", 0, axis.stride - 1);
        if (axis.in < 1) return false;
    }
    return true;
}

}  // namespace

void read_miopen_convolution(const MiopenFlags& flags, bool /*is_logged*/, const Mention& mention,
                             CaseListBuilder& list) {
    constexpr std::array<std::string_view, 2> modes{"conv", "trans"};
    const bool is_transposed = choose("--mode", flags.text('m', "--mode", "conv"), modes) == 1;
    // The bits are forward, backward data and backward weights, and none means all.
    const Index passes = flags.integer('F', "--forw", "0", 0, 7);
    if (has_cast(flags)) return list.skip("tensors cast to another data type");
    if (flags.integer('Z', "--tensor_vect", "0", 0) != 0 || flags.integer('L', "--vector_length", "1", 0) > 1)
        return list.skip("vectorised tensors");
    if (flags.integer('r', "--pad_val", "0", -max_index) != 0)
        return list.skip("padding with another value than 0");

    const int rank = static_cast<int>(flags.integer('_', "--spatial_dim", "2", 2, 3));
    const std::string_view first = rank == 2 ? "nchw" : "ncdhw";
    const std::string_view spelt = flags.text('I', "--in_layout", first);
    const std::string layout = lowercase(spelt);
    if (layout != lowercase(flags.text('f', "--fil_layout", first)) ||
        layout != lowercase(flags.text('O', "--out_layout", first)))
        return list.skip(skip_reason::mixed_layouts);
    if (layout != first && layout != (rank == 2 ? "nhwc" : "ndhwc"))
        return list.skip(fmt::format("layout {}", spelt));

    ConvShape shape{.n = flags.integer('n', "--batchsize", "100"),
                    .c = flags.integer('c', "--in_channels", "3"),
                    .k = flags.integer('k', "--out_channels", "32"),
                    .groups = std::max<Index>(flags.integer('g', "--group_count", "1", 0), 1),
                    .bias = flags.integer('b', "--bias", "0", 0) != 0,
                    .layout = layout == first ? Layout::first : Layout::last};
    for (int number = 3 - rank; number < 3; ++number) shape.axes[number] = read_axis(flags, number);
    if (!is_transposed) {
        apply_pad_mode(flags.text('z', "--pad_mode", "default"), std::span(shape.axes).last(rank));
    } else if (!transpose_sizes(flags, rank, shape)) {
        return list.skip("a transposed convolution whose padding leaves no output");
    }
    for (const ConvDirection pass : all_conv_directions) {
        if (passes != 0 && (passes >> std::to_underlying(pass) & 1) == 0) continue;
        if (is_transposed) {
            list.add_transposed_convolution(shape, rank, pass, mention);
        } else {
            list.add_convolution(shape, rank, pass, mention);
        }
    }
}

}  // namespace nnbench
