#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/user/scalar.hpp"
#include "harness/user/spirv_module.hpp"

namespace nnbench {

struct ShaderBinding {
    std::string name;
    std::uint32_t number = 0;
    std::string other_kind;  ///< "an array of buffers"; empty for a single buffer.
    bool is_used = false;
    bool is_uniform = false;
    SpirvId type = 0;
};

/// One number or pointer of a block, with structures, arrays and vectors taken apart.
struct BlockField {
    std::string name;
    Index offset = 0;
    ScalarType type;
    SpirvId pointee = 0;

    [[nodiscard]] bool is_pointer() const { return pointee != 0; }
};

struct ShaderConstant {
    std::string name;
    ScalarType type;
};

/// Moves all bindings to set 0: those of each further set follow those of the set before. With
/// `has_registers`, for HLSL, bindings that share a number are its t, u and b registers, and each kind
/// follows the one before.
std::string with_one_descriptor_set(std::string spirv, bool has_registers);

/// A compute entry point, and what it expects from the host.
struct Shader {
    /// Throws RequestError if there is no such entry point, or its push constants are beyond a manifest.
    Shader(std::string spirv, std::string entry_name);

    /// Nothing if it has a matrix, or an array of no fixed size.
    [[nodiscard]] std::optional<std::vector<BlockField>> fields_of(SpirvId block) const;
    /// The name of the format that the shader takes the elements of a buffer of this type for. Nothing if
    /// they are not real numbers, or if it may only move or reinterpret them.
    [[nodiscard]] std::optional<std::string_view> element_format(SpirvId type) const;
    /// An optimiser drops the names, along with the bindings and push constants that are not used.
    [[nodiscard]] bool is_stripped() const { return module.all(spv::Op::OpName).empty(); }

    std::string code;
    std::string entry;
    SpirvModule module;
    SpirvId function = 0;

    std::vector<ShaderBinding> bindings;
    /// Those that the entry point reads or, if it reads none, the ones that the module declares.
    std::vector<BlockField> push_fields;
    bool reads_push_constants = false;
    std::map<std::uint32_t, ShaderConstant> constants;
    std::vector<SpirvId> shared_types;  ///< Of the workgroup variables that it uses.
};

}  // namespace nnbench
