#include "harness/user/manifest.hpp"

#include <memory>
#include <set>

#include "harness/user/compilers/source_tree.hpp"
#include "harness/user/user_kernel.hpp"

namespace nnbench {

std::vector<Kernel> load_manifest(const std::filesystem::path& path, const Registry& registry) {
    const auto shared = std::make_shared<UserKernel>(read_manifest_file(path, registry));
    std::vector<Kernel> kernels;
    for (const Tuning& tuning : shared->file().tunings)
        kernels.push_back(kernel_of(shared, tuning, shared->file().launches.front().source.api()));
    return kernels;
}

std::vector<Kernel> load_function(
    std::string_view text, const std::string& origin, const Registry& registry, Api api,
    const std::function<Step(const Case&, const Plan&, const Tuning&)>& make_step,
    const std::vector<std::string>& parameters) {
    ManifestFile keys = read_manifest_without_source(text, origin, registry);
    keys.words.insert(keys.words.end(), parameters.begin(), parameters.end());
    const auto shared = std::make_shared<UserKernel>(std::move(keys));
    std::vector<Kernel> kernels;
    for (const Tuning& tuning : shared->file().tunings) {
        kernels.push_back(kernel_of(shared, tuning, api));
        kernels.back().plan = [shared, &tuning, make_step](const Case& problem, const DeviceInfo& device) {
            Planned plan = shared->plan(tuning, problem, device);
            if (plan) plan->steps.push_back(make_step(problem, *plan, tuning));
            return plan;
        };
    }
    return kernels;
}

std::vector<std::filesystem::path> source_files_of(const std::filesystem::path& manifest,
                                                   const Registry& registry) {
    std::set<std::filesystem::path> files;
    const ManifestFile file = read_manifest_file(manifest, registry);
    for (const LaunchSettings& launch : file.launches) {
        const SourceTree tree(launch.source);
        files.insert(tree.files().begin(), tree.files().end());
    }
    return {files.begin(), files.end()};
}

}  // namespace nnbench
