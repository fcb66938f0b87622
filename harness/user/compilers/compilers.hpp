#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/user/source_file.hpp"

// The compilers that are programs of their own. Each function gives code from the disk cache or from a run of
// the compiler, and throws RequestError with its message, or if it is not installed.
namespace nnbench {

using Macros = std::map<std::string, std::string>;

/// One compilation of a user's source.
struct Variant {
    std::string entry;
    std::vector<std::string> specialize;
    Macros macros;
    /// Macros that are also passed as generic arguments or specialization constants.
    std::set<std::string> passed;
    /// Tune names in the launch's sizes and scalars.
    std::set<std::string> used_at_launch;
    /// A shader's T, or one of its tensors, is bf16.
    bool needs_bfloat16 = false;

    /// "step<half, 64>"
    [[nodiscard]] std::string instance() const;
    auto operator<=>(const Variant&) const = default;
};

/// Slang or HLSL. These two give SPIR-V whose entry point is `main`.
std::string compile_slang(const SourceFile& source, const Variant& variant);
std::string compile_glsl(const SourceFile& source, const Variant& variant);

/// nvcc or hipcc, whichever suits the device.
class Toolkit {
public:
    /// Throws RequestError for a device that is neither NVIDIA's nor AMD's.
    explicit Toolkit(const DeviceInfo& device);

    static bool has_one(const DeviceInfo& device);
    [[nodiscard]] bool is_installed() const;
    [[nodiscard]] std::string type_name(DType dtype) const;

    /// A cubin or an AMD code object, with the entry and a kernel `nnbench_marker<&entry>` that tells its
    /// symbol. `assertions` follow the source.
    [[nodiscard]] std::string compile_kernel(const SourceFile& source, const Variant& variant,
                                             const std::string& assertions) const;
    /// A shared library whose `nnbench_call` calls the entry, as call.hiph describes.
    [[nodiscard]] std::string compile_call(const SourceFile& source, const Variant& variant,
                                           const std::string& assertions) const;
    /// A cubin or an AMD code object, with every kernel that the source or that entry uses.
    [[nodiscard]] std::string compile_kernels_of_call(const SourceFile& source, const Variant& variant) const;
    /// A cubin.
    [[nodiscard]] std::string assemble_ptx(const std::string& ptx) const;

private:
    [[nodiscard]] std::string compile(const SourceFile& source, const Variant& variant,
                                      const std::vector<std::string>& mode,
                                      const std::string& epilogue) const;

    bool is_nvidia_;
    std::string architecture_;
};

}  // namespace nnbench
