#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "cases/conv/lists/builder.hpp"
#include "cases/conv/lists/formats.hpp"
#include "cases/conv/lists/miopen_commands.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

using Words = std::span<const std::string>;

/// The long flags that describe a problem, and then those that only say how to run it.
constexpr std::string_view known_long_flags =
    "in_d in_h in_w fil_d fil_h fil_w pad_d pad_h pad_w conv_stride_d conv_stride_h conv_stride_w dilation_d "
    "dilation_h dilation_w batchsize in_channels out_channels group_count spatial_dim bias mode pad_mode "
    "forw in_layout fil_layout out_layout in_cast_type out_cast_type wei_cast_type pad_val tensor_vect "
    "vector_length trans_output_pad_d trans_output_pad_h trans_output_pad_w time verify iter search solution "
    "wall printconv verification_cache dump_output in_data weights in_bias dout_data gpualloc";
constexpr std::string_view known_short_flags = "!HW@yx$pq#uv^ljnckg_bmzFIfOUTRrZL%YXtVisSwPCodeaDG";

/// A command's flags. Those that nobody asks for, such as -t and -V, do not change the problem.
class Flags {
public:
    explicit Flags(Words words) {
        for (; !words.empty(); words = words.subspan(2)) {
            const bool is_short = words[0].size() == 2 && words[0].starts_with('-');
            if ((!is_short && !words[0].starts_with("--")) || words[0].contains('='))
                throw RequestError(fmt::format("expected a flag and then its value, not '{}'", words[0]));
            if (words.size() == 1 || words[1].starts_with("--"))
                throw RequestError(fmt::format("{} needs a value", words[0]));
            given_.emplace_back(words[0], words[1]);
        }
    }

    [[nodiscard]] std::string_view text(char letter, std::string_view name, std::string_view fallback) const {
        const std::array short_form{'-', letter};
        for (const auto& [flag, value] : given_) {
            if (flag == std::string_view(short_form) || flag == name) fallback = value;
        }
        return fallback;
    }

    [[nodiscard]] Index integer(char letter, std::string_view name, std::string_view fallback,
                                Index minimum = 1, Index maximum = max_index) const {
        return parse_integer(name, text(letter, name, fallback), minimum, maximum);
    }

    [[nodiscard]] bool has_cast() const {
        return text('U', "--in_cast_type", "-1") != "-1" || text('R', "--wei_cast_type", "-1") != "-1" ||
               text('T', "--out_cast_type", "-1") != "-1";
    }

    /// They may be newer than this reader, or misspelt.
    [[nodiscard]] std::vector<std::string_view> unknown() const {
        std::vector<std::string_view> found;
        for (const auto& [flag, value] : given_) {
            if (flag.starts_with("--") ? !is_among(flag.substr(2), known_long_flags)
                                       : !known_short_flags.contains(flag[1]))
                found.push_back(flag);
        }
        return found;
    }

private:
    std::vector<std::pair<std::string_view, std::string_view>> given_;
};

ConvAxis read_axis(const Flags& flags, int number) {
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

void read_convolution(const Flags& flags, DType dtype, const std::string& origin, ConvListBuilder& list) {
    constexpr std::array<std::string_view, 2> modes{"conv", "trans"};
    if (choose("--mode", flags.text('m', "--mode", "conv"), modes) == 1)
        return list.skip(skip_reason::transposed);
    // The bits are forward, backward data and backward weights, and none means all.
    const Index passes = flags.integer('F', "--forw", "0", 0, 7);
    if (passes != 0 && passes % 2 == 0) return list.skip(skip_reason::backward);
    if (flags.has_cast()) return list.skip("tensors cast to another data type");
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
    apply_pad_mode(flags.text('z', "--pad_mode", "default"), std::span(shape.axes).last(rank));
    list.add(shape, rank, dtype, {}, origin);
    if (passes != 1) list.skip("the backward passes of a problem whose forward pass is kept");
    for (const std::string_view flag : flags.unknown())
        list.skip(fmt::format("the unknown flag {} of a problem that is kept", flag));
}

/// Whether the last of the flags that MIOpen logs for every convolution is there, with its value.
bool has_logged_end(Words words) {
    const auto last_flag = std::ranges::find(words, "-t");
    return words.end() - last_flag >= 2;
}

/// A killed program leaves its log's last line unfinished, and the flags that are lost would take their
/// defaults. People leave out flags and the last newline too, so a line counts as cut only among lines that
/// MIOpen wrote.
bool is_cut_short(const MiopenCommand& command, const MiopenCommand& before) {
    const std::string_view name = command.words.front();
    if (!(name.starts_with("conv") || std::string_view("conv").starts_with(name)) ||
        has_logged_end(command.words))
        return false;
    const auto had = [&](const char* flag) { return std::ranges::contains(before.words, flag); };
    const bool follows_whole_line =
        std::ranges::all_of(std::array{"-p", "-q", "-u", "-v", "-l", "-j", "-m", "-g", "-F", "-t"}, had);
    if (command.is_logged) return command.ends_file || (before.is_logged && has_logged_end(before.words));
    return command.ends_file && follows_whole_line && !std::ranges::contains(command.words, "-F");
}

void read_command(Words command, const std::string& origin, ConvListBuilder& list) {
    const std::string_view name = command.front();
    if (name == "conv" || name == "convfp16") {
        read_convolution(Flags(command.subspan(1)), name == "conv" ? DType::f32 : DType::f16, origin, list);
    } else if (name.starts_with('$')) {
        list.skip("a command that is in a shell variable");
    } else if (name.starts_with("conv")) {
        list.skip(fmt::format("data type {}", name.substr(4)));
    } else {
        list.skip(fmt::format("{} is not a convolution", name));
    }
}

CaseList read_log(const std::filesystem::path& path, std::string_view text) {
    ConvListBuilder list;
    MiopenCommands commands(text);
    MiopenCommand before;
    while (auto command = commands.next()) {
        if (is_cut_short(*command, before) && !command->is_too_long) {
            list.skip(fmt::format("line {} is cut short", command->line));
            continue;
        }
        const std::string origin = fmt::format("{}:{}", path.string(), command->line);
        try {
            if (command->is_too_long)
                throw RequestError(
                    fmt::format("the command passes the limit of {} bytes", MiopenCommands::max_bytes));
            read_command(command->words, origin, list);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", origin, error.what()));
        }
        if (command->words.front().starts_with("conv")) before = *std::move(command);
    }
    return list.take();
}

bool has_command(std::string_view text) {
    // Looking for the two words is many times quicker than splitting a large file of another kind.
    return (text.contains("MIOpenDriver") || text.contains("conv")) &&
           MiopenCommands(text).next().has_value();
}

}  // namespace

CaseFormat miopen_format() {
    return {.name = "MIOpenDriver command lines", .recognises = has_command, .read = read_log};
}

}  // namespace nnbench
