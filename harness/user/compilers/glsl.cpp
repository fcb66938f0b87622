#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/installation.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/compilers/compilation.hpp"
#include "harness/user/compilers/source_tree.hpp"

namespace nnbench {

std::string compile_glsl(const SourceFile& source, const Variant& variant) {
    namespace fs = std::filesystem;
    const fs::path glslc =
        CompilerSearch{
            "glslc", "NNBENCH_GLSLC", {environment("VULKAN_SDK") + "/bin", build_slangc().parent_path()}}
            .require();
    // GLSL's only entry point is main, so a macro gives another function that name.
    const bool is_renamed = variant.entry != "main";
    if (is_renamed &&
        !read_file(source.path, max_source_bytes).contains(fmt::format("void {}(", variant.entry)))
        throw RequestError(fmt::format("there is no entry point 'void {}()'", variant.entry));

    const auto invocation = [&](const fs::path& scratch, const Macros& macros) {
        Invocation made{{glslc, "-fshader-stage=compute", "-xglsl", fs::absolute(source.path)}, "out.spv"};
        std::vector<std::string>& command = made.command;
        // From Vulkan 1.3 on, a driver may run a shader at another subgroup size than the one that it
        // reports.
        if (!source.has_flag("--target-env")) command.emplace_back("--target-env=vulkan1.2");
        if (is_renamed) command.push_back(fmt::format("-D{}=main", variant.entry));
        for (const fs::path& folder : source.include)
            command.insert(command.end(), {"-I", fs::absolute(source.folder / folder)});
        for (const auto& [name, value] : macros) command.push_back(fmt::format("-D{}={}", name, value));
        command.insert(command.end(), source.flags.begin(), source.flags.end());
        command.insert(command.end(), {"-o", scratch / made.output, "-MD", "-MF", scratch / "out.d"});
        return made;
    };
    return compile_with_cache(source, variant,
                              {"glsl", file_stamp(glslc), fewest_omissions_first(variant), invocation});
}

}  // namespace nnbench
