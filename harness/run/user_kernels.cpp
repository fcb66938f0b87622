#include "harness/run/user_kernels.hpp"

#include "harness/run/versus.hpp"
#include "harness/user/manifest.hpp"

namespace nnbench {

std::vector<std::string> KernelSources::to_arguments() const {
    std::vector<std::string> arguments;
    for (const std::filesystem::path& file : files) arguments.insert(arguments.end(), {"--kernel", file});
    for (const std::filesystem::path& file : earlier_forms)
        arguments.insert(arguments.end(), {"--versus", file});
    return arguments;
}

KernelSources KernelSources::from_arguments(std::span<const std::string> arguments) {
    KernelSources sources;
    for (std::size_t flag = 0; flag + 1 < arguments.size(); flag += 2) {
        if (arguments[flag] == "--kernel") sources.files.emplace_back(arguments[flag + 1]);
        if (arguments[flag] == "--versus") sources.earlier_forms.emplace_back(arguments[flag + 1]);
    }
    return sources;
}

std::vector<Demand> add_user_kernels(Registry& registry, const KernelSources& sources) {
    std::vector<Demand> demands;
    for (const std::filesystem::path& file : sources.files) {
        Demand& demand = demands.emplace_back(file.string());
        for (Kernel& kernel : load_manifest(file, registry)) {
            // Kernels for different operations may share a name.
            demand.kernels.push_back(kernel.operations.front() + '/' + kernel.name);
            registry.add(std::move(kernel));
        }
    }
    for (const std::filesystem::path& file : sources.earlier_forms)
        attach_earlier_forms(registry, load_manifest(file, registry), file);
    return demands;
}

}  // namespace nnbench
