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
    std::uint32_t set = 0;
    std::uint32_t number = 0;
    std::string other_kind;  ///< "a uniform buffer"; empty for a single storage buffer.
    bool is_used = false;
};

/// One number or pointer among the push constants, with structures, arrays and vectors taken apart.
struct PushField {
    std::string name;
    Index offset = 0;
    ScalarType type;
    bool is_pointer = false;
};

struct ShaderConstant {
    std::string name;
    ScalarType type;
};

/// A compute entry point, and what it expects from the host.
struct Shader {
    /// Throws RequestError if there is no such entry point, or its push constants are beyond a manifest.
    Shader(std::string spirv, std::string entry_name);

    std::string code;
    std::string entry;
    SpirvModule module;
    SpirvId function = 0;

    std::vector<ShaderBinding> bindings;
    /// Those that the entry point reads or, if it reads none, the ones that the module declares.
    std::vector<PushField> push_fields;
    bool reads_push_constants = false;
    std::map<std::uint32_t, ShaderConstant> constants;
    std::vector<SpirvId> shared_types;  ///< Of the workgroup variables that it uses.
};

}  // namespace nnbench
