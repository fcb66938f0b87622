#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/embedded.hpp"
#include "harness/core/installation.hpp"
#include "harness/user/compilers/compilation.hpp"
#include "harness/user/compilers/source_tree.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr const char* slang_prelude_name = "nnbench_prelude.slang";

/// slangc is a thin program, and the compiler is in its libraries.
std::string slangc_identity(const fs::path& slangc) {
    std::set<std::string> stamps;
    const std::string folders = fmt::format(
        "{0}:{0}/../lib:{1}", fs::canonical(slangc).parent_path().string(), environment("LD_LIBRARY_PATH"));
    for (const auto folder : std::views::split(folders, ':')) {
        std::error_code ignored;
        for (const auto& entry : fs::directory_iterator(std::string_view(folder), ignored)) {
            if (entry.path().filename().string().starts_with("libslang"))
                stamps.insert(file_stamp(entry.path()));
        }
    }
    return fmt::format("{} {}", file_stamp(slangc), stamps);
}

/// What defines bfloat16, if the variant needs it. It is compiled as one module with the user's
/// source, whose text and lines stay its own.
std::map<std::string, std::string> slang_prelude(const Variant& variant) {
    if (!variant.needs_bfloat16) return {};
    // The user's macros are defined in every file, and may have any of the names in these.
    std::string head;
    for (const std::string& name : std::views::keys(variant.macros))
        head += fmt::format("#ifdef {0}\n#undef {0}\n#endif\n", name);
    return {{"bfloat16.slang", head + std::string(embedded_file("kernels/common/bfloat16.slang"))},
            {slang_prelude_name,
             head + std::string(embedded_file("harness/user/compilers/bfloat16_prelude.slang"))}};
}

}  // namespace

std::string compile_slang(const SourceFile& source, const Variant& variant) {
    const fs::path slangc =
        CompilerSearch{
            "slangc", "NNBENCH_SLANGC", {environment("VULKAN_SDK") + "/bin", build_slangc().parent_path()}}
            .require();
    const auto invocation = [&](const fs::path& scratch, const Macros& macros) {
        Invocation made{{slangc, fs::absolute(source.path)}, "out.spv", slang_prelude(variant)};
        std::vector<std::string>& command = made.command;
        if (!made.files.empty()) command.insert(command.end(), {scratch / slang_prelude_name, "-I", scratch});
        // -preserve-params keeps unused bindings, without which they could not be told from a manifest that
        // lists too many.
        command.insert(command.end(), {"-target", "spirv", "-preserve-params", "-entry", variant.entry,
                                       "-stage", "compute"});
        for (const std::string& argument : variant.specialize)
            command.insert(command.end(), {"-specialize", argument});
        // Optimising needs a library that not every slangc has.
        if (!source.has_flag("-O")) command.emplace_back("-O0");
        // These say that HLSL's registers have no Vulkan binding, and overlap. Shader gives them bindings.
        if (source.kind == SourceKind::hlsl)
            command.insert(command.end(), {"-warnings-disable", "39001,39029"});
        for (const fs::path& folder : source.include)
            command.insert(command.end(), {"-I", fs::absolute(source.folder / folder)});
        for (const auto& [name, value] : macros) command.push_back(fmt::format("-D{}={}", name, value));
        command.insert(command.end(), source.flags.begin(), source.flags.end());
        command.insert(command.end(), {"-o", scratch / made.output, "-depfile", scratch / "out.d"});
        return made;
    };
    return compile_with_cache(
        source, variant, {"slang", slangc_identity(slangc), fewest_omissions_first(variant), invocation});
}

}  // namespace nnbench
