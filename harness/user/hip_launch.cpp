#include <algorithm>
#include <ranges>
#include <regex>
#include <set>

#include <fmt/ranges.h>

#include "harness/backends/hip/source.hpp"
#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/hip_arguments.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr Index max_gpu_binary_bytes = Index{1} << 30;

std::optional<fs::path> find_users_header(const Include& include, const fs::path& folder,
                                          const SourceFile& source) {
    if (include.form != Include::Form::quoted && include.form != Include::Form::angled) return std::nullopt;
    std::vector<fs::path> places;
    if (include.form == Include::Form::quoted) places.push_back(folder);
    for (const fs::path& place : source.include) places.push_back(source.folder / place);
    for (const fs::path& place : places) {
        if (std::error_code ignored; fs::is_regular_file(place / include.name, ignored))
            return place / include.name;
    }
    return std::nullopt;
}

/// The run-time compilers take headers by name, and their text must be part of the cache's key.
void gather_headers(const SourceFile& source, Program& program) {
    std::vector<std::pair<std::string_view, fs::path>> waiting{{program.code, source.path.parent_path()}};
    std::set<std::pair<std::string, fs::path>> seen;
    Index total_bytes = 0;
    while (!waiting.empty()) {
        const auto [text, folder] = std::move(waiting.back());
        waiting.pop_back();
        for (const Include& include : find_includes(text)) {
            const auto found = find_users_header(include, folder, source);
            if (!found) continue;
            const fs::path& path = *found;
            const std::string& name = include.name;
            // Equal files in two folders may still include different ones.
            if (!seen.emplace(name, fs::canonical(fs::absolute(path).parent_path())).second) continue;
            const std::string header = read_file(path, max_source_bytes);
            total_bytes += std::ssize(header);
            if (total_bytes > max_source_bytes)
                refuse(program.name,
                       fmt::format("its includes pass the limit of {} bytes", max_source_bytes));
            const std::string& known = program.headers.emplace(name, header).first->second;
            if (known != header)
                refuse(program.name,
                       fmt::format("two different files are included as \"{}\"; rename one", name));
            waiting.emplace_back(known, path.parent_path());
        }
    }
}

bool declares_t(std::string_view code) {
    for (const std::string_view keyword : {"typename", "class", "int"}) {
        for (const char next : {'>', ',', ' ', ')', ';'}) {
            if (code.contains(fmt::format("{} T{}", keyword, next))) return true;
        }
    }
    return false;
}

/// What the run-time compilers cannot take, and what only they can.
struct SourceTraits {
    bool has_host_code = false;
    bool has_toolkit_headers = false;
    bool has_nnbench_headers = false;

    void add(const std::string& text) {
        static const std::regex host_code(R"(<<<[^<\n]|hipLaunchKernelGGL|\bint main ?\()");
        has_host_code |= std::regex_search(text, host_code);
        for (const auto& [form, name] : find_includes(text)) {
            has_nnbench_headers |= name.starts_with("kernels/common/");
            has_toolkit_headers |= form == Include::Form::angled && !hip::is_built_in_header(name);
        }
    }
};

SourceTraits traits_of(const Program& program) {
    SourceTraits traits;
    traits.add(program.code);
    for (const std::string& header : std::views::values(program.headers)) traits.add(header);
    return traits;
}

/// A .cu file gets the compiler that its author ships with, where there is one. A .hip file does if it needs
/// it.
bool takes_toolkit(const SourceFile& source, const DeviceInfo& device) {
    if (!Toolkit::has_one(device)) return false;
    const bool is_cuda = source.kind == SourceKind::cuda;
    SourceTraits traits = traits_of({.code = read_file(source.path, max_source_bytes)});
    if (traits.has_nnbench_headers) return false;
    if (is_cuda && Toolkit(device).is_installed()) return true;
    if (!traits.has_host_code && !traits.has_toolkit_headers) traits = traits_of(read_hip_source(source));
    if (traits.has_nnbench_headers) return false;
    // An include may be in a branch that is not taken, so the run-time compiler gets its chance.
    return traits.has_host_code ||
           (traits.has_toolkit_headers && (is_cuda || Toolkit(device).is_installed()));
}

Program run_time_program(Program program, const Variant& variant, const HipArguments& arguments) {
    program.entry = variant.instance();
    program.defines = variant.macros;
    // A template's parameter cannot also be a macro.
    for (const std::string& name : variant.passed) program.defines.erase(name);
    if (declares_t(program.code)) program.defines.erase("T");
    program.code += "\n\n#line 1 \"the launch\"\n" + arguments.type_assertions(program.entry);
    return program;
}

}  // namespace

Program read_hip_source(const SourceFile& source) {
    Program program{
        .name = source.path, .code = read_file(source.path, max_source_bytes), .flags = source.flags};
    gather_headers(source, program);
    return program;
}

Launch HipLaunches::make(const LaunchSettings& settings, const CaseContext& context) {
    const SourceFile& source = settings.source;
    const DeviceInfo& device = context.device;
    const HipArguments arguments(settings, context);
    Launch launch{.arguments = arguments.values(),
                  .workgroup = evaluate_axes(settings.workgroup, context.scope)};
    if (const auto complaint = exceeded_workgroup_limit(launch.workgroup, device))
        refuse(settings.origin, fmt::format("the launch {}", *complaint));
    if (settings.shared_bytes) launch.dynamic_shared_bytes = context.scope.whole(*settings.shared_bytes, 0);

    const bool is_binary = source.is_compiled_already();
    const std::optional<Program>& run_time_source =
        run_time_sources_.get({&settings, device.architecture}, [&] {
            return is_binary || takes_toolkit(source, device) ? std::nullopt
                                                              : std::optional(read_hip_source(source));
        });
    const DType dtype = context.problem.dtype;
    if (run_time_source) {
        launch.program = run_time_program(*run_time_source,
                                          context.variant(settings, format_of(dtype).source_type), arguments);
        return launch;
    }

    const Variant variant =
        context.variant(settings, Toolkit::has_one(device) ? Toolkit(device).type_name(dtype) : "");
    const std::string assertions = hip::signature_assertions(launch.arguments, variant.instance()) +
                                   arguments.type_assertions(variant.instance());
    const auto build = [&] {
        const GpuBinary binary =
            read_gpu_binary(is_binary ? read_file(source.path, max_gpu_binary_bytes)
                                      : Toolkit(device).compile_kernel(source, variant, assertions),
                            device.architecture);
        const std::vector<std::string> symbols = binary.symbols();
        const CompiledKernel& kernel =
            binary
                .kernels[is_binary ? find_symbol(symbols, variant.instance()) : find_marked_symbol(symbols)];
        return Code{{.name = source.path, .code = binary.image, .entry = kernel.symbol, .is_binary = true},
                    kernel.parameters};
    };
    const Code& code = binaries_.get(
        {&settings, variant, device.architecture, is_binary ? "" : assertions},
        [&] { return with_origin(fmt::format("{}: {}", settings.origin, source.path.string()), build); });
    arguments.check(code.parameters);
    if (const auto declared = parameters_of_symbol(code.program.entry)) arguments.check(*declared);
    launch.program = code.program;
    return launch;
}

}  // namespace nnbench
