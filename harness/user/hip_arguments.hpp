#pragma once

#include <functional>

#include "harness/user/binaries/symbols.hpp"
#include "harness/user/case_context.hpp"

namespace nnbench {

inline constexpr std::size_t max_structure_bytes = 128;

/// The arguments of a HIP kernel or a host function, for one case.
class HipArguments {
public:
    using TypeName = std::function<std::string(DType)>;

    HipArguments(const LaunchSettings& settings, const CaseContext& context);

    /// A null pointer is a 64-bit 0, and so is the stream.
    [[nodiscard]] const std::vector<Argument>& values() const { return values_; }
    [[nodiscard]] const std::vector<ParameterType>& types() const { return types_; }

    /// C++ that compiles only if the function takes the tensors' dtypes and tells pointers and doubles from
    /// integers as they do. It adds to what hip::signature_assertions can know.
    [[nodiscard]] std::string type_assertions(std::string_view entry, const TypeName& type_name) const;
    /// Both kinds of assertion, for nvcc or hipcc.
    [[nodiscard]] std::string assertions_for(const Toolkit& toolkit, std::string_view entry) const;
    /// Throws RequestError unless compiled code with these parameters takes them.
    void check(std::span<const ParameterType> parameters) const;

private:
    const LaunchSettings& settings_;
    const CaseContext& context_;
    std::vector<Argument> values_;
    std::vector<ParameterType> types_;
};

}  // namespace nnbench
