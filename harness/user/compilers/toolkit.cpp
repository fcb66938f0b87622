#include <algorithm>
#include <array>
#include <ranges>
#include <regex>
#include <utility>

#include <fmt/format.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/compilers/compilation.hpp"
#include "harness/user/compilers/source_tree.hpp"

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
          "HIPCC_LINK_FLAGS_APPEND", "HIP_CLANG_PATH", "CPATH", "CPLUS_INCLUDE_PATH"}) {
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

/// T is a common name in real sources and in the headers that they include. So it is a macro only for a
/// source that tests for it, or does not compile without it.
std::vector<std::set<std::string>> toolkit_omissions(const SourceFile& source, const Variant& variant) {
    std::vector<std::set<std::string>> sets{variant.passed, variant.passed};
    const std::string text = read_file(source.path, max_source_bytes);
    const std::regex test(R"((ifn?def[ \t]{1,9}|defined[ \t(]{1,9})T\b)");
    sets[std::regex_search(text, test) ? 1 : 0].insert("T");
    sets.erase(std::ranges::unique(sets).begin(), sets.end());
    return sets;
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
    prologue += "#include \"nnbench_signature.h\"\n#include \"nnbench_call.h\"\n";

    const auto invocation = [&](const fs::path& scratch, const Macros& macros) {
        std::string text = prologue;
        for (const auto& [name, value] : macros) text += fmt::format("#define {} {}\n", name, value);
        if (variant.entry == "main") text += "#define main nnbench_main\n";
        text += fmt::format("#include \"{}\"\n#line 1 \"the manifest\"\n{}",
                            plain_path(fs::absolute(source.path), "\"\n"), epilogue);
        Invocation made{{compiler},
                        "out",
                        {{"nnbench.cu", text},
                         {"nnbench_signature.h", std::string(embedded_file("kernels/common/signature.hiph"))},
                         {"nnbench_call.h", std::string(embedded_file("harness/user/compilers/call.hiph"))}}};
        std::vector<std::string>& command = made.command;
        command.insert(command.end(), mode.begin(), mode.end());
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
    return compile_with_cache(
        source, variant,
        {"toolkit", toolkit_identity(compiler), toolkit_omissions(source, variant), invocation, true});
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
    return compile(source, variant, {"-shared", is_nvidia_ ? "-Xcompiler=-fPIC" : "-fPIC"},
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
