#include <fmt/format.h>

#include "harness/core/files.hpp"
#include "harness/io/compiler_log.hpp"
#include "harness/user/hip_arguments.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"

namespace nnbench {
namespace {

constexpr Index max_gpu_binary_bytes = Index{1} << 30;

}  // namespace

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
    const std::optional<RunTimeSource>& run_time_source =
        run_time_sources_.get({&settings, device.architecture}, [&] {
            return is_binary || takes_toolkit(source, device) ? std::nullopt
                                                              : std::optional(RunTimeSource(source));
        });
    const DType dtype = context.problem.dtype;
    if (run_time_source) {
        launch.program = run_time_source->program(context.variant(settings, format_of(dtype).source_type));
        const auto type_name = [](DType each) { return std::string(format_of(each).source_type); };
        launch.program.code += fmt::format("\n\n#line 1 {:?}\n{}", launch_line_name,
                                           arguments.type_assertions(launch.program.entry, type_name));
        return launch;
    }

    const Variant variant =
        context.variant(settings, Toolkit::has_one(device) ? Toolkit(device).type_name(dtype) : "");
    const std::string assertions =
        is_binary ? "" : arguments.assertions_for(Toolkit(device), variant.instance());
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
    const Code& code = binaries_.get({&settings, variant, device.architecture, assertions}, [&] {
        return with_origin(fmt::format("{}: {}", settings.origin, source.path.string()), build);
    });
    arguments.check(code.parameters);
    if (const auto declared = parameters_of_symbol(code.program.entry)) arguments.check(*declared);
    launch.program = code.program;
    return launch;
}

}  // namespace nnbench
