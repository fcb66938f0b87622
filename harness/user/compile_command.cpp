#include "harness/user/compile_command.hpp"

#include <algorithm>
#include <limits>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/backends/hip/discovery.hpp"
#include "harness/io/arguments.hpp"
#include "harness/suites/selection.hpp"
#include "harness/user/own_operations.hpp"
#include "harness/user/user_kernel.hpp"

namespace nnbench {
namespace {

/// It has all that a shader may ask for, since a card's limits are known only where it runs.
DeviceInfo generous_vulkan_device() {
    DeviceInfo device = hip::typical_device("sm_90");
    device.api = Api::vulkan;
    device.name = "any Vulkan device";
    device.max_argument_bytes = 256;
    device.max_bindings = std::numeric_limits<int>::max();
    using namespace feature;
    for (const std::string_view name :
         {bfloat16, bfloat16_dot, bfloat16_matrix, matrix_conversions, matrix_per_element, matrix_reductions,
          matrix_workgroup_scope, matrix_tensor_addressing, cooperative_vector,
          cooperative_vector_training}) {
        device.features.emplace(name);
    }
    for (const DType factors : all_dtypes) device.matrix_shapes.push_back({8, 8, 8, DType::f32, factors});
    return device;
}

std::string describe_resources(const CompiledKernel& kernel) {
    const LaunchResources& taken = kernel.resources;
    return fmt::format("{} registers, {} bytes of spills and stack, {} bytes of static shared memory",
                       taken.registers.value_or(0), taken.spill_bytes.value_or(0),
                       taken.shared_bytes.value_or(0));
}

class ManifestCompiler {
public:
    ManifestCompiler(const std::string& path, const Registry& registry)
        : registry_(registry),
          user_(std::make_shared<UserKernel>(read_manifest_file(path, registry))),
          path_(path) {}

    [[nodiscard]] Api api() const { return user_->file().launches.front().source.api(); }

    /// Each tuning, in each dtype, on the first of the cases that it takes.
    void compile(const DeviceInfo& device, const std::vector<std::string>& specifications) {
        const ManifestFile& file = user_->file();
        int compiled = 0;
        for (const DType dtype : file.dtypes) {
            const std::vector<Case> cases = candidates(specifications, dtype);
            for (const Tuning& tuning : file.tunings) {
                const Kernel kernel = kernel_of(user_, tuning, api());
                const auto is_taken = [&](const Case& problem) {
                    return kernel.plan(problem, device).has_value();
                };
                const auto taken = std::ranges::find_if(cases, is_taken);
                if (taken == cases.end()) {
                    fmt::println("{} {}: not compiled, since it takes none of the cases", kernel.name,
                                 to_string(dtype));
                    continue;
                }
                fmt::println("{} for {}, on {}", kernel.name, device.name, taken->id());
                const Plan plan = kernel.plan(*taken, device).value();
                for (std::size_t step = 0; step < plan.steps.size(); ++step)
                    report(file.launches[step], plan.steps[step],
                           {file, tuning, *taken, user_->scope_of(tuning, *taken, device), device});
                ++compiled;
            }
        }
        if (compiled == 0) refuse(path_, "it takes none of the cases that were tried; name one with --case");
    }

private:
    [[nodiscard]] std::vector<Case> candidates(const std::vector<std::string>& specifications,
                                               DType dtype) const {
        CaseSelection selection{.specifications = specifications};
        if (specifications.empty()) {
            selection.suites = {"smoke", "standard", "edge"};
            // For a kernel whose `when` rules out all of those.
            selection.random_count = 200;
        }
        const Operation& operation = registry_.operation(user_->file().operation);
        std::vector<Case> cases;
        for (const auto& [problem, origin] : select_cases(selection, registry_).cases) {
            if (problem.operation != &operation) continue;
            TensorForm form{.dtypes = user_->file().tensors.dtypes()};
            std::erase_if(form.dtypes, [&](const auto& own) { return !problem.has_tensor(own.first); });
            cases.push_back(
                make_case(operation, problem.parameters, dtype, problem.layout, problem.name, form));
        }
        return cases;
    }

    void report(const LaunchSettings& settings, const Step& step, const CaseContext& context) {
        const DeviceInfo& device = context.device;
        if (settings.source.kind == SourceKind::shared_library) {
            fmt::println("  {}: found in the library", settings.entry);
        } else if (settings.is_call) {
            const Toolkit toolkit(device);
            const Variant variant = context.variant(settings, toolkit.type_name(context.problem.dtype));
            const std::string image = toolkit.compile_kernels_of_call(settings.source, variant);
            fmt::println("  {}: a host function", settings.entry);
            for (const CompiledKernel& kernel : read_gpu_binary(image, device.architecture).kernels)
                fmt::println("  {}: {}", name_of_symbol(kernel.symbol), describe_resources(kernel));
        } else if (device.api == Api::vulkan) {
            fmt::println("  {}: {} bytes of SPIR-V; a driver gives it registers when it runs", settings.entry,
                         std::get<Launch>(step).program.code.size());
        } else {
            fmt::println("  {}: {}", settings.entry,
                         describe_resources(machine_code(std::get<Launch>(step), device)));
        }
    }

    CompiledKernel machine_code(const Launch& launch, const DeviceInfo& device) {
        hip::CodeObject code{launch.program.entry, launch.program.code};
        if (!launch.program.is_binary) {
            if (!run_time_)
                run_time_.emplace(load_hip_toolchain(device), CodeCache(code_cache_folder("hip")));
            code = run_time_->code(launch);
        }
        GpuBinary binary = read_gpu_binary(code.image, device.architecture);
        if (binary.is_ptx) {
            binary = read_cubin(
                with_origin(launch.program.name, [&] { return Toolkit(device).assemble_ptx(code.image); }));
        }
        return binary.kernels[find_symbol(binary.symbols(), code.symbol)];
    }

    const Registry& registry_;
    std::shared_ptr<UserKernel> user_;
    std::string path_;
    std::optional<hip::Compiler> run_time_;
};

/// This machine's first card, or else an H100.
std::string default_architecture() {
    for (const Adapter& adapter : discover_hip().adapters) {
        if (Toolkit::has_one(adapter.info)) return adapter.info.architecture;
    }
    return "sm_90a";
}

}  // namespace

int run_compile_command(const std::vector<std::string>& arguments, const Registry& builtin) {
    std::vector<std::filesystem::path> operations;
    std::vector<std::string> manifests;
    std::vector<std::string> architectures;
    std::vector<std::string> specifications;
    CLI::App app("Compiles your kernels and checks their arguments. It needs no GPU.", "nnbench compile");
    app.add_option("manifest", manifests, "As --kernel takes them")->required();
    app.add_option("--architecture", architectures,
                   "Such as sm_90a or gfx942; by default this machine's card, or sm_90a")
        ->allow_extra_args(false)
        ->delimiter(',');
    app.add_option("--case", specifications, "Compile for this case, and not for one of the suites'")
        ->allow_extra_args(false);
    app.add_option("--op", operations, "The ONNX graph of an operation of your own")->allow_extra_args(false);
    if (!parse_arguments(app, arguments)) return 0;
    Registry registry = builtin;
    add_user_operations(registry, operations);

    std::vector<DeviceInfo> cards;
    cards.reserve(architectures.size());
    for (const std::string& name : architectures) cards.push_back(hip::typical_device(name));
    for (const std::string& path : manifests) {
        if (ManifestCompiler compiler(path, registry); compiler.api() == Api::vulkan) {
            compiler.compile(generous_vulkan_device(), specifications);
            continue;
        }
        if (cards.empty()) cards.push_back(hip::typical_device(default_architecture()));
        for (const DeviceInfo& card : cards) ManifestCompiler(path, registry).compile(card, specifications);
    }
    return 0;
}

}  // namespace nnbench
