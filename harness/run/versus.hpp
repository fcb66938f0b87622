#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/core/result.hpp"
#include "harness/run/job.hpp"

// --versus. A job has an earlier form just before its kernel, under a name of its own, so that it is checked
// and blamed like any other. Its result then becomes part of that kernel's.
namespace nnbench {

/// Gives each of the registry's kernels the one among `earlier` that has its name or, failing that, its name
/// less the tuning. Those left over get a kernel that takes nothing. Throws RequestError if `file`, which
/// they come from, has none for any kernel.
void attach_earlier_forms(Registry& registry, const std::vector<Kernel>& earlier,
                          const std::filesystem::path& file);

class EarlierForms {
public:
    /// Adds to the job the earlier forms that can run its case: those of its kernels, and of the
    /// `unsupported`.
    static EarlierForms add_to(Job& job, const std::vector<const Kernel*>& unsupported, const Device& device);

    /// Keeps an earlier form's result and returns true, or else completes a kernel's `versus`.
    bool absorb(Result& result);

private:
    /// By the kernel's name.
    std::map<std::string, Versus> outcomes_;
    /// The kernel's name, by its earlier form's.
    std::map<std::string, std::string> owners_;
};

}  // namespace nnbench
