#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/compiler_log.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/compilers/compilation.hpp"
#include "harness/user/compilers/source_tree.hpp"
#include "harness/user/compilers/source_words.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

CompilerSearch toolkit_search(bool is_nvidia) {
    if (!is_nvidia) return {"hipcc", "NNBENCH_HIPCC", {environment("ROCM_PATH") + "/bin", "/opt/rocm/bin"}};
    return {"nvcc",
            "NNBENCH_NVCC",
            {environment("CUDA_HOME") + "/bin", environment("CUDA_PATH") + "/bin", "/usr/local/cuda/bin"}};
}

std::string toolkit_identity(const fs::path& compiler) {
    std::string identity = file_stamp(compiler);
    for (const char* name :
         {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "HIPCC_COMPILE_FLAGS_APPEND",
          "HIPCC_LINK_FLAGS_APPEND", "HIP_CLANG_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
        identity += '\n' + environment(name);
    }
    return identity;
}

/// Both compilers hand their arguments to a shell, and nvcc splits them at commas.
std::string plain_path(const fs::path& path, std::string_view forbidden) {
    if (path.native().find_first_of(forbidden) == std::string::npos) return path;
    throw RequestError(fmt::format("the compiler cannot be given the path {:?}, which has one of {:?}",
                                   path.string(), forbidden));
}

SourceWords words_of(const SourceFile& source, const Variant& variant) {
    SourceWords words;
    const SourceTree tree(source);
    for (const fs::path& file : tree.files()) words.add(read_file(file, max_source_bytes));
    for (const std::string& text : std::views::values(variant.macros)) words.add(text);
    for (const std::string& flag : source.flags) words.add(flag);
    words.add(variant.instance());
    return words;
}

/// T is a common name in real sources and in the headers that they include, and a template's parameter may
/// have the name of what is passed for it. So these are macros only for a source that tests for them, or does
/// not compile without them.
std::vector<std::set<std::string>> toolkit_omissions(const SourceWords& words, const Variant& variant) {
    std::vector<std::set<std::string>> sets(2, variant.passed);
    for (std::set<std::string>& set : sets) set.insert("T");
    std::erase_if(sets[0], [&](const std::string& name) { return words.tested.contains(name); });
    std::erase_if(sets[1], [&](const std::string& name) {
        return !words.declared.contains(name) && words.mentioned.contains(name);
    });
    sets.erase(std::ranges::unique(sets).begin(), sets.end());
    return sets;
}

/// Tunings that differ only in how they are launched then share one build.
Variant without_unused_macros(Variant variant, const SourceWords& words, const SourceFile& source) {
    const auto may_bring_headers = [](const std::string& flag) {
        return flag.contains("-I") || flag.contains("-i") || flag.contains("-optf") ||
               flag.contains("-options");
    };
    if (std::ranges::any_of(source.flags, may_bring_headers)) return variant;
    for (const std::string& name : variant.used_at_launch) {
        if (!words.mentioned.contains(name)) variant.macros.erase(name);
    }
    return variant;
}

}  // namespace

Toolkit::Toolkit(const DeviceInfo& device)
    : is_nvidia_(device.architecture.starts_with("sm_")), architecture_(hip::compiler_target(device)) {
    if (!has_one(device))
        throw RequestError(fmt::format("neither nvcc nor hipcc compiles for {}", device.name));
}

bool Toolkit::has_one(const DeviceInfo& device) {
    return device.architecture.starts_with("sm_") || device.architecture.starts_with("gfx");
}

bool Toolkit::is_installed() const {
    return toolkit_search(is_nvidia_).find().has_value();
}

std::string Toolkit::type_name(DType dtype) const {
    switch (dtype) {
        case DType::f16:
            return "__half";
        case DType::bf16:
            return is_nvidia_ ? "__nv_bfloat16" : "hip_bfloat16";
        case DType::f32:
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            return std::string(format_of(dtype).source_type);
    }
    std::unreachable();
}

std::string Toolkit::compile(const SourceFile& source, const Variant& variant,
                             const std::vector<std::string>& mode, const std::string& epilogue) const {
    const fs::path compiler = toolkit_search(is_nvidia_).require();
    const bool is_hip = source.kind == SourceKind::hip;
    std::string prologue = is_hip || !is_nvidia_ ? "#include <hip/hip_runtime.h>\n" : "";
    const auto has_type = [&](DType dtype) {
        return std::ranges::contains(std::views::values(variant.macros), type_name(dtype));
    };
    if (is_hip || has_type(DType::f16))
        prologue += is_nvidia_ ? "#include <cuda_fp16.h>\n" : "#include <hip/hip_fp16.h>\n";
    if (has_type(DType::bf16))
        prologue += is_nvidia_ ? "#include <cuda_bf16.h>\n" : "#include <hip/hip_bfloat16.h>\n";
    // The assertions name the types that a tensor is not.
    prologue += fmt::format("struct {};\nstruct {};\n", type_name(DType::f16), type_name(DType::bf16));
    prologue += "#include \"nnbench_signature.h\"\n#include \"nnbench_call.h\"\n";

    const auto invocation = [&](const fs::path& scratch, const Macros& macros) {
        std::string text = prologue;
        for (const auto& [name, value] : macros) text += fmt::format("#define {} {}\n", name, value);
        if (variant.entry == "main") text += "#define main nnbench_main\n";
        text += fmt::format("#include \"{}\"\n#line 1 \"{}\"\n{}",
                            plain_path(fs::absolute(source.path), "\"\n"), launch_line_name, epilogue);
        Invocation made{{compiler},
                        "out",
                        {{"nnbench.cu", text},
                         {"nnbench_signature.h", std::string(embedded_file("kernels/common/signature.hiph"))},
                         {"nnbench_call.h", std::string(embedded_file("harness/user/compilers/call.hiph"))}}};
        std::vector<std::string>& command = made.command;
        command.insert(command.end(), mode.begin(), mode.end());
        made.prints_link_inputs = std::ranges::contains(mode, "-shared");
        if (!source.has_flag("-std") && !source.has_flag("--std"))
            command.emplace_back(is_hip ? "-std=c++20" : "-std=c++17");
        if (!source.has_flag("-O")) command.emplace_back("-O3");
        const auto has_flag = [&](std::string_view start) { return source.has_flag(start); };
        if (std::ranges::none_of(
                std::array{"-arch", "--gpu-arch", "-gencode", "--generate-code", "--offload-arch"}, has_flag))
            command.push_back((is_nvidia_ ? "-arch=" : "--offload-arch=") + architecture_);
        for (const fs::path& folder : source.include)
            command.push_back("-I" + plain_path(folder, "\"'`$\\,;&|\n"));
        if (is_hip && is_nvidia_) {
            for (const char* header : {"hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_bf16.h"})
                made.files[header] = embedded_file("harness/user/compilers/hip_on_nvcc.hiph");
            command.push_back("-I" + scratch.string());
        }
        command.insert(command.end(), {scratch / "nnbench.cu", "-o", scratch / made.output, "-MD", "-MF",
                                       scratch / "out.d"});
        // Last, where libraries must be.
        command.insert(command.end(), source.flags.begin(), source.flags.end());
        return made;
    };
    const SourceWords words = words_of(source, variant);
    return compile_with_cache(
        source, without_unused_macros(variant, words, source),
        {"toolkit", toolkit_identity(compiler), toolkit_omissions(words, variant), invocation, true});
}

std::string Toolkit::compile_kernel(const SourceFile& source, const Variant& variant,
                                    const std::string& assertions) const {
    return compile(source, variant, {is_nvidia_ ? "-cubin" : "--genco"},
                   fmt::format("{}template <auto> __global__ void nnbench_marker() {{}}\n"
                               "void* nnbench_kept = (void*)&nnbench_marker<&{}>;\n",
                               assertions, variant.instance()));
}

std::string Toolkit::compile_call(const SourceFile& source, const Variant& variant,
                                  const std::string& assertions) const {
    // Several builds of one source are loaded side by side. A symbol that they export would be shared: a
    // static variable of a template, or a function that has the name of one of libc's.
    std::vector<std::string> mode{"-shared", "-fPIC", "-fvisibility=hidden",
                                  "-Wl,--exclude-libs=ALL,--trace"};
    if (is_nvidia_)
        mode = {"-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", "-Xlinker=--exclude-libs=ALL,--trace"};
    return compile(source, variant, mode,
                   fmt::format("{}NNBENCH_EXPORT_CALL(&{})\n", assertions, variant.instance()));
}

std::string Toolkit::compile_kernels_of_call(const SourceFile& source, const Variant& variant) const {
    return compile(source, variant, {is_nvidia_ ? "-cubin" : "--genco"},
                   fmt::format("NNBENCH_EXPORT_CALL(&{})\n", variant.instance()));
}

std::string Toolkit::assemble_ptx(const std::string& ptx) const {
    const fs::path nvcc = toolkit_search(true).require();
    const auto invocation = [&](const fs::path& scratch, const Macros& /*macros*/) {
        return Invocation{
            {nvcc, "-cubin", "-arch=" + architecture_, scratch / "in.ptx", "-o", scratch / "out"},
            "out",
            {{"in.ptx", ptx}}};
    };
    return compile_with_cache({}, {},
                              {"toolkit", toolkit_identity(nvcc), {std::set<std::string>{}}, invocation});
}

}  // namespace nnbench
