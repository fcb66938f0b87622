#include "harness/backends/hip/source.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "harness/core/embedded.hpp"
#include "harness/io/compiler_log.hpp"
#include "harness/io/includes.hpp"

namespace nnbench::hip {
namespace {

/// What kernels need of these is built in or in the platform header, so they are included as empty files.
constexpr auto built_in_headers = std::to_array<std::string_view>(
    {"hip/hip_runtime.h", "hip/hip_fp16.h", "cuda_runtime.h", "cuda_fp16.h", "cuda_bf16.h", "cstdint",
     "stdint.h", "cstddef", "stddef.h", "cmath", "math.h"});

std::optional<std::string_view> find_header(std::string_view name, const Program& program) {
    if (const auto own = program.headers.find(std::string(name)); own != program.headers.end()) {
        return own->second;
    }
    if (std::ranges::contains(built_in_headers, name)) return "\n";
    const auto files = embedded_files();
    const auto file = std::ranges::find(files, name, &EmbeddedFile::path);
    return file != files.end() ? std::optional(file->bytes) : std::nullopt;
}

/// A header that is not found is left for the compiler to report, since it may be in a branch not taken.
void add_headers(std::string_view text, const Program& program, Source& source) {
    for (const auto& [form, name] : find_includes(text)) {
        if (form == Include::Form::module) continue;
        const auto header = form == Include::Form::computed ? std::nullopt : find_header(name, program);
        if (!header) source.is_complete = false;
        if (header && source.headers.emplace(name, *header).second) add_headers(*header, program, source);
    }
}

struct ArgumentKind {
    std::string description;
    std::string test;  ///< On the members of nnbench_parameter in kernels/common/signature.hiph.
};

ArgumentKind kind_of(const Argument& argument) {
    if (const auto* value = std::get_if<ByValue>(&argument)) {
        const std::size_t bytes = value->bytes.size();
        return {fmt::format("a value of {} bytes", bytes), fmt::format("bytes == {}", bytes)};
    }
    // In the order of Argument's alternatives.
    const std::array<ArgumentKind, std::variant_size_v<Argument> - 1> kinds{{
        {"a buffer", "takes_buffer"},
        {"a u32", "takes_32_bits"},
        {"an i32", "takes_32_bits"},
        {"an i64", "takes_64_bits"},
        {"an f32", "takes_float"},
        {"a tensor map", "bytes == 128"},
    }};
    return kinds.at(argument.index());
}

}  // namespace

std::string signature_assertions(std::span<const Argument> arguments, std::string_view entry) {
    const std::size_t count = arguments.size();
    std::string text = fmt::format(
        "using nnbench_entry = nnbench_signature<decltype(&{0})>;\n"
        "static_assert(nnbench_entry::count <= {1}, \"the launch passes {1} arguments, "
        "and the kernel takes more\");\n"
        "static_assert(nnbench_entry::count >= {1}, \"the launch passes {1} arguments, "
        "and the kernel takes fewer\");\n",
        entry, count);
    for (std::size_t index = 0; index < count; ++index) {
        const ArgumentKind kind = kind_of(arguments[index]);
        text += fmt::format(
            "static_assert(nnbench_entry::count != {} || nnbench_entry::parameter({}).{}, "
            "\"argument {} of the launch is {}, and the kernel's parameter is not\");\n",
            count, index, kind.test, index + 1, kind.description);
    }
    return text;
}

bool is_built_in_header(std::string_view name) {
    return find_header(name, {}).has_value();
}

Source make_source(const Launch& launch, int wave_size) {
    const Program& program = launch.program;
    Source source{.name = program.name, .entry = program.entry, .flags = program.flags};
    source.is_complete = std::ranges::none_of(program.flags, [](const std::string& flag) {
        return flag.starts_with("-include") || flag.starts_with("--pre-include") ||
               flag.starts_with("-imacros");
    });
    // The macros come after the headers, and not as options: hipRTC's own headers use the name T.
    source.text = fmt::format(
        "#include \"kernels/common/platform.hiph\"\n"
        "#include \"kernels/common/signature.hiph\"\n"
        "#define NNBENCH_WAVE_SIZE {}\n",
        wave_size);
    for (const auto& [name, value] : program.defines)
        source.text += fmt::format("#define {} {}\n", name, value);
    // C++ keeps this name for the host.
    if (source.entry == "main") {
        source.entry = "nnbench_main";
        source.text += "#define main nnbench_main\n";
    }
    std::string_view code = program.code;
    if (constexpr std::string_view byte_order_mark = "\xef\xbb\xbf"; code.starts_with(byte_order_mark)) {
        code.remove_prefix(byte_order_mark.size());
    }
    source.text += fmt::format("#line 1 {:?}\n{}\n\n#line 1 {:?}\n{}", program.name, code, launch_line_name,
                               signature_assertions(launch.arguments, source.entry));
    add_headers(source.text, program, source);
    return source;
}

}  // namespace nnbench::hip
