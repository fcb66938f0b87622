#include "harness/user/shader.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace nnbench {
namespace {

using spv::Decoration;
using spv::Op;
using spv::StorageClass;

/// More than any device's push constants hold.
constexpr std::size_t max_push_fields = 4096;

SpirvId find_entry(const SpirvModule& module, const std::string& entry) {
    std::vector<std::string> names;
    for (const SpirvInstruction* point : module.all(Op::OpEntryPoint)) {
        if (static_cast<spv::ExecutionModel>(point->operands.at(0)) != spv::ExecutionModel::GLCompute)
            continue;
        if (names.emplace_back(point->text(2)) == entry) return point->operands.at(1);
    }
    throw RequestError(fmt::format("there is no compute entry point '{}'; it has {}", entry,
                                   names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
}

/// A boolean is set as a 32-bit word.
ScalarType scalar_type(const SpirvInstruction& type) {
    if (type.opcode == Op::OpTypeBool) return {};
    if (type.opcode == Op::OpTypeFloat) return {NumberKind::real, type.operands.at(0)};
    return {type.operands.at(1) != 0 ? NumberKind::signed_integer : NumberKind::unsigned_integer,
            type.operands.at(0)};
}

void flatten(const SpirvModule& module, SpirvId type_id, const std::string& name, Index offset,
             std::vector<PushField>& fields) {
    if (fields.size() > max_push_fields)
        throw RequestError("its push constants are too large for any device");
    const SpirvInstruction& type = module.definition(type_id);
    const auto repeat = [&](Index count, Index stride) {
        for (Index at = 0; at < count; ++at)
            flatten(module, type.operands.at(0), fmt::format("{}[{}]", name, at), offset + at * stride,
                    fields);
    };
    switch (type.opcode) {
        case Op::OpTypeInt:
        case Op::OpTypeFloat:
            fields.push_back({name, offset, scalar_type(type)});
            break;
        case Op::OpTypePointer:
            fields.push_back({name, offset, {.bits = 64}, true});
            break;
        case Op::OpTypeVector:
            repeat(type.operands.at(1), scalar_type(module.definition(type.operands.at(0))).bits / 8);
            break;
        case Op::OpTypeArray:
            repeat(module.constant(type.operands.at(1), {}).value_or(0),
                   module.decoration(type_id, Decoration::ArrayStride).value_or(0));
            break;
        case Op::OpTypeStruct:
            for (std::uint32_t member = 0; member < type.operands.size(); ++member) {
                const std::string own = module.member_name(type_id, member);
                flatten(module, type.operands[member], name.empty() ? own : fmt::format("{}.{}", name, own),
                        offset + module.member_offset(type_id, member), fields);
            }
            break;
        default:
            throw RequestError(
                fmt::format("the push constant '{}' is not made of numbers and pointers", name));
    }
}

std::string other_kind(const SpirvModule& module, StorageClass storage, SpirvId type) {
    if (storage == StorageClass::UniformConstant) return "an image, a texel buffer or a sampler";
    if (module.definition(type).opcode != Op::OpTypeStruct) return "an array of buffers";
    // Before SPIR-V 1.3, a storage buffer was a Uniform variable whose type is a BufferBlock.
    if (storage == StorageClass::Uniform && !module.decoration(type, Decoration::BufferBlock))
        return "a uniform buffer";
    return {};
}

std::map<std::uint32_t, ShaderConstant> find_constants(const SpirvModule& module) {
    std::map<std::uint32_t, ShaderConstant> constants;
    for (const Op opcode : {Op::OpSpecConstant, Op::OpSpecConstantTrue, Op::OpSpecConstantFalse}) {
        for (const SpirvInstruction* constant : module.all(opcode)) {
            if (const auto slot = module.decoration(constant->result, Decoration::SpecId))
                constants[*slot] = {module.name(constant->result),
                                    scalar_type(module.definition(constant->type))};
        }
    }
    return constants;
}

}  // namespace

Shader::Shader(std::string spirv, std::string entry_name)
    : code(std::move(spirv)),
      entry(std::move(entry_name)),
      module(code),
      function(find_entry(module, entry)),
      constants(find_constants(module)) {
    const std::set<SpirvId> used = module.reachable_from(function);
    std::vector<SpirvId> push_blocks;
    std::vector<SpirvId> unread_push_blocks;
    for (const SpirvInstruction* variable : module.all(Op::OpVariable)) {
        const auto storage = static_cast<StorageClass>(variable->operands.at(0));
        if (storage == StorageClass::Function) continue;
        const SpirvId type = module.definition(variable->type).operands.at(1);
        const bool is_used = used.contains(variable->result);
        if (storage == StorageClass::Workgroup && is_used) shared_types.push_back(type);
        if (storage == StorageClass::PushConstant)
            (is_used ? push_blocks : unread_push_blocks).push_back(type);
        if (const auto number = module.decoration(variable->result, Decoration::Binding)) {
            const std::string name = module.name(variable->result);
            bindings.push_back(
                {.name = name.empty() ? module.name(type) : name,
                 .set = module.decoration(variable->result, Decoration::DescriptorSet).value_or(0),
                 .number = *number,
                 .other_kind = other_kind(module, storage, type),
                 .is_used = is_used});
        }
    }
    if (push_blocks.size() > 1) {
        throw RequestError(
            "it reads two blocks of push constants, and Vulkan allows one; an entry point's uniform "
            "parameters "
            "are such a block");
    }
    reads_push_constants = !push_blocks.empty();
    for (const SpirvId block : reads_push_constants ? push_blocks : unread_push_blocks)
        flatten(module, block, "", 0, push_fields);
    std::ranges::stable_sort(push_fields, {}, &PushField::offset);
}

}  // namespace nnbench
