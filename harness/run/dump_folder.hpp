#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "harness/io/folder_lock.hpp"
#include "harness/io/overwrite.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// A `--dump` folder, held for one run, so that it ends up with that run's tensors and no other's.
class DumpFolder {
public:
    /// Throws RequestError if the folder is in use, or if the run would replace one of `inputs` or a file
    /// that nnbench did not write.
    DumpFolder(const std::filesystem::path& path, const Schedule& schedule, const Registry& registry,
               std::span<const InputFile> inputs);

    /// Removes the files of earlier dumps, and no others.
    void clear() const;

private:
    FolderLock lock_;
    /// The files of each earlier result, with its case.json last.
    std::vector<std::vector<std::filesystem::path>> earlier_;
};

}  // namespace nnbench
