#include "harness/run/user_kernels.hpp"

#include <algorithm>
#include <ranges>

#include "harness/run/versus.hpp"
#include "harness/user/manifest.hpp"
#include "harness/user/own_operations.hpp"
#include "harness/user/python_kernel.hpp"

namespace nnbench {
namespace {

/// An empty `file` gives the peers.
std::vector<Tunings> tunings_in(const std::filesystem::path& file, bool is_earlier_form,
                                const Registry& registry, const PythonKernels& python) {
    if (!file.empty() && !is_python_file(file)) return {load_manifest(file, registry)};
    std::vector<Tunings> kernels;
    for (std::size_t number = 0; number < python.declared.kernels.size(); ++number) {
        const PythonDeclaration& declared = python.declared.kernels[number];
        if (declared.file != file.string() || declared.is_earlier_form != is_earlier_form) continue;
        if (declared.is_default_peer && !python.has_default_peers) continue;
        // A build may leave a family out.
        const auto is_its_operation = [&](const auto& known) { return known->name() == declared.operation; };
        if (file.empty() && std::ranges::none_of(registry.operations, is_its_operation)) continue;
        kernels.push_back(load_python_kernels(declared, number, registry, python.is_cpu, python.worker));
    }
    return kernels;
}

std::vector<Kernel> flattened(const std::vector<Tunings>& all) {
    return all | std::views::join | std::ranges::to<std::vector>();
}

/// A peer whose promise depends on the case is declared in parts. The first that takes a case runs it, and
/// the last takes every dtype.
std::vector<Kernel> joined_by_name(const std::vector<Kernel>& parts) {
    std::vector<Kernel> peers;
    for (const Kernel& part : parts | std::views::reverse) {
        if (peers.empty() || peers.back().name != part.name || peers.back().operations != part.operations) {
            peers.push_back(part);
            continue;
        }
        peers.back().plan = [part, later = peers.back().plan](const Case& problem, const DeviceInfo& device) {
            if (std::ranges::contains(part.dtypes, problem.dtype)) {
                if (Planned plan = part.plan(problem, device)) return plan;
            }
            return later(problem, device);
        };
    }
    std::ranges::reverse(peers);
    return peers;
}

}  // namespace

KernelSources KernelSources::in_python() const {
    KernelSources python{.peers = peers};
    std::ranges::copy_if(files, std::back_inserter(python.files), is_python_file);
    std::ranges::copy_if(earlier_forms, std::back_inserter(python.earlier_forms), is_python_file);
    std::ranges::copy_if(operations, std::back_inserter(python.operations), is_python_file);
    return python;
}

std::vector<std::string> KernelSources::to_arguments() const {
    std::vector<std::string> arguments;
    for (const std::filesystem::path& file : operations) arguments.insert(arguments.end(), {"--op", file});
    for (const std::filesystem::path& file : files) arguments.insert(arguments.end(), {"--kernel", file});
    for (const std::filesystem::path& file : earlier_forms)
        arguments.insert(arguments.end(), {"--versus", file});
    for (const std::string& peer : peers) arguments.insert(arguments.end(), {"--peer", peer});
    return arguments;
}

KernelSources KernelSources::from_arguments(std::span<const std::string> arguments) {
    KernelSources sources;
    for (std::size_t flag = 0; flag + 1 < arguments.size(); flag += 2) {
        if (arguments[flag] == "--op") sources.operations.emplace_back(arguments[flag + 1]);
        if (arguments[flag] == "--kernel") sources.files.emplace_back(arguments[flag + 1]);
        if (arguments[flag] == "--versus") sources.earlier_forms.emplace_back(arguments[flag + 1]);
        if (arguments[flag] == "--peer") sources.peers.push_back(arguments[flag + 1]);
    }
    return sources;
}

std::vector<KernelFile> add_user_kernels(Registry& registry, const KernelSources& sources,
                                         const PythonKernels& python) {
    std::vector<std::filesystem::path> graphs;
    std::ranges::remove_copy_if(sources.operations, std::back_inserter(graphs), is_python_file);
    add_user_operations(registry, graphs);
    add_exported_operations(registry, python.declared.operations);
    std::vector<KernelFile> files;
    for (const std::filesystem::path& file : sources.files) {
        files.push_back({file, tunings_in(file, false, registry, python)});
        for (Kernel& kernel : flattened(files.back().functions)) registry.add(std::move(kernel));
    }
    for (const std::filesystem::path& file : sources.earlier_forms)
        attach_earlier_forms(registry, flattened(tunings_in(file, true, registry, python)), file);
    for (Kernel& peer : joined_by_name(flattened(tunings_in({}, false, registry, python))))
        registry.add(std::move(peer));
    return files;
}

}  // namespace nnbench
