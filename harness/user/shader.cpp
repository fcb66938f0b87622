#include "harness/user/shader.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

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
             std::vector<BlockField>& fields) {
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
            fields.push_back({name, offset, {.bits = 64}, type.operands.at(1)});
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
    return {};
}

/// Before SPIR-V 1.3, a storage buffer was a Uniform variable whose type is a BufferBlock.
bool is_uniform_block(const SpirvModule& module, StorageClass storage, SpirvId type) {
    return storage == StorageClass::Uniform && !module.decoration(type, Decoration::BufferBlock);
}

/// What is left of a type after its arrays, vectors and structures of one member.
const SpirvInstruction& innermost(const SpirvModule& module, SpirvId id) {
    const SpirvInstruction& type = module.definition(id);
    const bool is_wrapper = type.opcode == Op::OpTypeArray || type.opcode == Op::OpTypeRuntimeArray ||
                            type.opcode == Op::OpTypeVector ||
                            (type.opcode == Op::OpTypeStruct && type.operands.size() == 1);
    return is_wrapper ? innermost(module, type.operands.front()) : type;
}

/// 0, 1 or 2 for what HLSL has in its t, u and b registers.
int register_kind(const SpirvModule& module, SpirvId id) {
    const SpirvInstruction& variable = module.definition(id);
    const SpirvId type = module.definition(variable.type).operands.at(1);
    if (is_uniform_block(module, static_cast<StorageClass>(variable.operands.at(0)), type)) return 2;
    return module.decoration(id, Decoration::NonWritable) || module.member_has(type, Decoration::NonWritable)
               ? 0
               : 1;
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

std::string with_one_descriptor_set(std::string spirv, bool has_registers) {
    const SpirvModule module(spirv);
    const auto set_of = [&](SpirvId id) {
        return module.decoration(id, Decoration::DescriptorSet).value_or(0);
    };
    const auto patch = [&](const SpirvInstruction* decoration, std::uint32_t value) {
        std::memcpy(&spirv.at(4 * (decoration->end_word - 1)), &value, sizeof value);
    };
    std::vector<const SpirvInstruction*> numbers;
    std::set<std::pair<std::uint32_t, std::uint32_t>> places;
    for (const SpirvInstruction* decoration : module.all(Op::OpDecorate)) {
        const auto kind = static_cast<Decoration>(decoration->operands.at(1));
        if (kind == Decoration::DescriptorSet) patch(decoration, 0);
        if (kind != Decoration::Binding) continue;
        numbers.push_back(decoration);
        places.emplace(set_of(decoration->operands.at(0)), decoration->operands.at(2));
    }
    const bool splits_kinds = has_registers && places.size() < numbers.size();
    std::map<std::pair<std::uint32_t, int>, std::vector<const SpirvInstruction*>> groups;
    for (const SpirvInstruction* number : numbers) {
        const SpirvId variable = number->operands.at(0);
        groups[{set_of(variable), splits_kinds ? register_kind(module, variable) : 0}].push_back(number);
    }
    std::uint32_t first = 0;
    for (const auto& group : std::views::values(groups)) {
        std::uint32_t end = first;
        for (const SpirvInstruction* number : group) {
            patch(number, first + number->operands.at(2));
            end = std::max(end, first + number->operands.at(2) + 1);
        }
        first = end;
    }
    return spirv;
}

std::optional<std::vector<BlockField>> Shader::fields_of(SpirvId block) const {
    std::vector<BlockField> fields;
    try {
        flatten(module, block, "", 0, fields);
    } catch (const RequestError&) {
        return std::nullopt;
    }
    std::ranges::stable_sort(fields, {}, &BlockField::offset);
    return fields;
}

std::optional<std::string_view> Shader::element_format(SpirvId type) const {
    const SpirvInstruction& element = innermost(module, type);
    if (element.opcode != Op::OpTypeFloat) return std::nullopt;
    const auto reinterprets = [&](const SpirvInstruction* cast) {
        return &innermost(module, cast->type) == &element ||
               &innermost(module, module.definition(cast->operands.at(0)).type) == &element;
    };
    const auto is_absent = [&](Op opcode) { return module.all(opcode).empty(); };
    if (std::ranges::any_of(module.all(Op::OpBitcast), reinterprets) ||
        std::ranges::all_of(std::array{Op::OpFAdd, Op::OpFSub, Op::OpFMul, Op::OpFDiv, Op::OpFConvert},
                            is_absent)) {
        return std::nullopt;
    }
    if (element.operands.at(0) == 64) return "f64";
    if (element.operands.at(0) == 32) return to_string(DType::f32);
    if (element.operands.at(0) != 16) return std::nullopt;
    // A second operand names an encoding, and of 16 bits there is only that of bf16.
    return to_string(element.operands.size() > 1 ? DType::bf16 : DType::f16);
}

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
            bindings.push_back({.name = name.empty() ? module.name(type) : name,
                                .number = *number,
                                .other_kind = other_kind(module, storage, type),
                                .is_used = is_used,
                                .is_uniform = is_uniform_block(module, storage, type),
                                .type = type});
        }
    }
    if (push_blocks.size() > 1) {
        throw RequestError(
            "it reads two blocks of push constants, and Vulkan allows one; an entry point's uniform "
            "parameters are such a block");
    }
    reads_push_constants = !push_blocks.empty();
    for (const SpirvId block : reads_push_constants ? push_blocks : unread_push_blocks)
        flatten(module, block, "", 0, push_fields);
    std::ranges::stable_sort(push_fields, {}, &BlockField::offset);
}

}  // namespace nnbench
