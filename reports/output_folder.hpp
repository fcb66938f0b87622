#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "harness/io/folder_lock.hpp"
#include "harness/io/overwrite.hpp"
#include "reports/gate.hpp"

namespace nnbench {

/// An `--out` folder, held for one command, in which nothing is lost.
class OutputFolder {
public:
    /// Throws RequestError if the folder is in use, or if writing it would replace one of `inputs` or a file
    /// that nnbench did not write.
    OutputFolder(const std::filesystem::path& path, std::span<const InputFile> inputs);

    /// Moves the last results and their reports into the subfolder, once.
    void set_aside();

    /// Writes the set and its reports. Returns false instead, with the folder as it was found, if the set
    /// checked nothing and the last one did.
    bool publish(const ResultSet& set, const GateDecision& decision);

    /// Undoes `set_aside`, if there were results.
    void restore();

private:
    std::filesystem::path path_;
    FolderLock lock_;
    std::map<std::filesystem::path, std::string> found_;  ///< The bytes of nnbench's files, in both folders.
    bool has_results_to_keep_ = false;
    bool is_set_aside_ = false;
};

}  // namespace nnbench
