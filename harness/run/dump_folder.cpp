#include "harness/run/dump_folder.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "harness/core/files.hpp"

namespace nnbench {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// Those that are there, of the files that a dump of these tensors may have.
Paths dump_files(const std::filesystem::path& folder, const std::vector<std::string>& tensors) {
    Paths files;
    for (const std::string& tensor : tensors) {
        for (const char* suffix : {".npy", ".out.npy", ".ref.npy"})
            files.push_back(folder / (tensor + suffix));
    }
    files.push_back(folder / "case.json");
    std::erase_if(files, [](const std::filesystem::path& file) { return !is_taken(file); });
    return files;
}

/// Empty unless the folder's case.json says that it is the dump of the result `id`.
Paths earlier_dump(const std::filesystem::path& root, const std::string& id) {
    const std::filesystem::path description = root / id / "case.json";
    constexpr Index largest = 1 << 20;
    if (!std::filesystem::is_regular_file(description) || std::filesystem::file_size(description) > largest)
        return {};
    try {
        const auto json = nlohmann::json::parse(read_file(description, largest));
        if (json.at("id").get<std::string>() + '/' + json.at("kernels").at(0).get<std::string>() != id)
            return {};
        std::vector<std::string> tensors;
        for (const auto& tensor : json.at("tensors")) tensors.push_back(tensor.at("name").get<std::string>());
        std::erase_if(tensors, [](const std::string& name) { return name.contains('/'); });
        return dump_files(root / id, tensors);
    } catch (const nlohmann::json::exception&) {
        return {};
    }
}

/// By result id. Only the operations' folders are searched, since the root may be a home folder.
std::map<std::string, Paths> earlier_dumps(const std::filesystem::path& root, const Registry& registry) {
    std::map<std::string, Paths> dumps;
    for (const auto& operation : registry.operations) {
        if (!std::filesystem::is_directory(root / operation->name())) continue;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(
                 root / operation->name(), std::filesystem::directory_options::skip_permission_denied)) {
            if (entry.path().filename() != "case.json") continue;
            const std::string id = entry.path().parent_path().lexically_relative(root);
            dumps[id] = earlier_dump(root, id);
        }
    }
    return dumps;
}

}  // namespace

DumpFolder::DumpFolder(const std::filesystem::path& path, const Schedule& schedule, const Registry& registry,
                       std::span<const InputFile> inputs)
    : lock_(path, ".nnbench-dump-lock") {
    std::map<std::string, Paths> dumps = earlier_dumps(path, registry);
    for (const ScheduledCase& scheduled : schedule.cases) {
        std::vector<std::string> tensors;
        tensors.reserve(scheduled.problem->tensors.size());
        for (const TensorSpec& spec : scheduled.problem->tensors) tensors.push_back(spec.name);
        for (const Kernel* kernel : scheduled.kernels) {
            const std::string id = scheduled.problem->id() + '/' + kernel->name;
            // The search follows no link, and the run will.
            const Paths& ours = dumps[id] = earlier_dump(path, id);
            for (const std::filesystem::path& target : dump_files(path / id, tensors)) {
                protect_inputs(target, inputs, "--dump");
                if (!std::ranges::contains(ours, target)) refuse_foreign_file(target, "--dump");
            }
        }
    }
    for (auto& [id, files] : dumps) {
        for (const std::filesystem::path& file : files) protect_inputs(file, inputs, "--dump");
        if (!files.empty()) earlier_.push_back(std::move(files));
    }
}

void DumpFolder::clear() const {
    for (const Paths& files : earlier_) {
        for (const std::filesystem::path& file : files) std::filesystem::remove(file);
        // The lock's file stops this at the root.
        for (auto folder = files.back().parent_path();
             !std::filesystem::is_symlink(folder) && std::filesystem::is_empty(folder);
             folder = folder.parent_path())
            std::filesystem::remove(folder);
    }
}

}  // namespace nnbench
