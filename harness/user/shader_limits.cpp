#include "harness/user/shader_limits.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include <fmt/ranges.h>

namespace nnbench {
namespace {

using spv::Capability;
using spv::Op;
using Constants = const SpecializationConstants&;

std::optional<std::array<Index, 3>> shape_from_ids(const SpirvModule& module, std::span<const SpirvId> ids,
                                                   Constants constants) {
    std::array<Index, 3> shape{};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const auto size = module.constant(ids[axis], constants);
        if (!size) return std::nullopt;
        shape[axis] = *size;
    }
    return shape;
}

/// Without padding, so that a shader is never refused for room that a driver might not add.
double type_bytes(const SpirvModule& module, SpirvId id, Constants constants) {
    const SpirvInstruction& type = module.definition(id);
    const auto part = [&](SpirvId inner) { return type_bytes(module, inner, constants); };
    switch (type.opcode) {
        case Op::OpTypeBool:
            return 4;
        case Op::OpTypePointer:
            return 8;
        case Op::OpTypeInt:
        case Op::OpTypeFloat:
            return type.operands.at(0) / 8.0;
        case Op::OpTypeVector:
        case Op::OpTypeMatrix:
            return part(type.operands.at(0)) * type.operands.at(1);
        case Op::OpTypeArray:
            return part(type.operands.at(0)) *
                   static_cast<double>(module.constant(type.operands.at(1), constants).value_or(1));
        case Op::OpTypeStruct:
            return std::ranges::fold_left(type.operands, 0.0,
                                          [&](double sum, SpirvId member) { return sum + part(member); });
        default:
            return 0;
    }
}

double shared_bytes(const Shader& shader, Constants constants) {
    double total = 0;
    for (const SpirvId type : shader.shared_types) {
        const double bytes = type_bytes(shader.module, type, constants);
        // Workgroup variables that are blocks alias each other.
        total =
            shader.module.decoration(type, spv::Decoration::Block) ? std::max(total, bytes) : total + bytes;
    }
    return total;
}

std::optional<std::string> missing_capability(const SpirvModule& module, const DeviceInfo& device) {
    struct Need {
        Capability capability;
        std::string_view name;
        bool is_met;
    };
    const auto optional = [&](Capability capability, std::string_view name) {
        return Need{capability, name, device.has(name)};
    };
    const std::array needs{
        Need{Capability::CooperativeMatrixKHR, "VK_KHR_cooperative_matrix", !device.matrix_shapes.empty()},
        Need{Capability::CooperativeMatrixNV, "VK_NV_cooperative_matrix", false},
        Need{Capability::BFloat16TypeKHR, "VK_KHR_shader_bfloat16", device.has(feature::bfloat16)},
        optional(Capability::BFloat16DotProductKHR, feature::bfloat16_dot),
        optional(Capability::BFloat16CooperativeMatrixKHR, feature::bfloat16_matrix),
        Need{Capability::Float8EXT, "VK_EXT_shader_float8", false},
        Need{Capability::AtomicFloat32AddEXT, feature::atomic_add_f32,
             device.has(feature::atomic_add_f32) || device.has(feature::shared_atomic_add_f32)},
        optional(Capability::AtomicFloat16VectorNV, feature::atomic_add_f16_vector),
        optional(Capability::CooperativeMatrixConversionsNV, feature::matrix_conversions),
        optional(Capability::CooperativeMatrixPerElementOperationsNV, feature::matrix_per_element),
        optional(Capability::CooperativeMatrixReductionsNV, feature::matrix_reductions),
        optional(Capability::CooperativeMatrixTensorAddressingNV, feature::matrix_tensor_addressing),
        optional(Capability::CooperativeVectorNV, feature::cooperative_vector),
        optional(Capability::CooperativeVectorTrainingNV, feature::cooperative_vector_training)};
    for (const SpirvInstruction* declared : module.all(Op::OpCapability)) {
        const auto* need = std::ranges::find(needs, Capability{declared->operands.at(0)}, &Need::capability);
        if (need != needs.end() && !need->is_met)
            return fmt::format("needs the capability {}, which is not available on {}", need->name,
                               device.name);
    }
    return std::nullopt;
}

/// Only factors of 16 bits are checked.
std::optional<std::string> missing_matrix_shape(const SpirvModule& module, Constants constants,
                                                const DeviceInfo& device) {
    for (const SpirvInstruction* type : module.all(Op::OpTypeCooperativeMatrixKHR)) {
        const auto operand = [&](std::size_t at) {
            return module.constant(type->operands.at(at), constants);
        };
        if (operand(1) == std::to_underlying(spv::Scope::Workgroup)) {
            if (device.has(feature::matrix_workgroup_scope)) continue;
            return fmt::format("needs matrices of workgroup scope, which {} lacks", device.name);
        }
        const SpirvInstruction& element = module.definition(type->operands.at(0));
        const auto rows = operand(2);
        const auto columns = operand(3);
        const bool is_left = operand(4) == std::to_underlying(spv::CooperativeMatrixUse::MatrixAKHR);
        const bool is_right = operand(4) == std::to_underlying(spv::CooperativeMatrixUse::MatrixBKHR);
        const bool is_half = element.opcode == Op::OpTypeFloat && element.operands.at(0) == 16;
        if (!is_half || !rows || !columns || (!is_left && !is_right)) continue;
        // A second operand names an encoding, and of 16 bits there is only that of bf16.
        const DType factors = element.operands.size() > 1 ? DType::bf16 : DType::f16;
        // Flexible dimensions, which come with workgroup scope, allow multiples of a listed shape.
        const auto fits = [&](Index size, Index listed) {
            return device.has(feature::matrix_workgroup_scope) ? size % listed == 0 : size == listed;
        };
        const auto has_it = [&](const MatrixShape& shape) {
            return shape.factors == factors && fits(*rows, is_left ? shape.m : shape.k) &&
                   fits(*columns, is_left ? shape.k : shape.n);
        };
        if (std::ranges::none_of(device.matrix_shapes, has_it))
            return fmt::format("needs {}x{} cooperative matrices, which {} lacks", *rows, *columns,
                               device.name);
    }
    return std::nullopt;
}

/// Vulkan's rules VkPipelineShaderStageCreateInfo-module-08987 and -10169. Full subgroups, which
/// RuntimeSpirv-OpTypeCooperativeMatrixKHR-10770 asks for, need the first too.
std::optional<std::string> unfit_for_matrices(const Shader& shader, Constants constants,
                                              const DeviceInfo& device) {
    const auto types = shader.module.all(Op::OpTypeCooperativeMatrixKHR);
    if (types.empty()) return std::nullopt;
    const auto shape = workgroup_shape(shader, constants);
    if (!shape)
        return "uses cooperative matrices, and its workgroup size cannot be worked out; make it a plain "
               "constant";
    if (shape->front() % device.subgroup_size != 0) {
        return fmt::format(
            "uses cooperative matrices in a workgroup of {} threads; the first axis must be a multiple of "
            "the subgroup size, which is {} on {}",
            fmt::join(*shape, "x"), device.subgroup_size, device.name);
    }
    const auto spans_workgroup = [&](const SpirvInstruction* type) {
        return shader.module.constant(type->operands.at(1), constants) ==
               std::to_underlying(spv::Scope::Workgroup);
    };
    const auto subgroups = static_cast<std::uint64_t>(checked_product(*shape) / device.subgroup_size);
    if (std::ranges::any_of(types, spans_workgroup) && !std::has_single_bit(subgroups))
        return fmt::format("uses matrices of workgroup scope in {} subgroups, and needs a power of two",
                           subgroups);
    return std::nullopt;
}

}  // namespace

std::optional<std::array<Index, 3>> workgroup_shape(const Shader& shader, Constants constants) {
    const SpirvModule& module = shader.module;
    // A constant that is the WorkgroupSize built-in takes precedence over the execution mode.
    for (const Op opcode : {Op::OpConstantComposite, Op::OpSpecConstantComposite}) {
        for (const SpirvInstruction* vector : module.all(opcode)) {
            if (module.decoration(vector->result, spv::Decoration::BuiltIn) ==
                std::to_underlying(spv::BuiltIn::WorkgroupSize))
                return shape_from_ids(module, vector->operands, constants);
        }
    }
    for (const Op opcode : {Op::OpExecutionMode, Op::OpExecutionModeId}) {
        for (const SpirvInstruction* mode : module.all(opcode)) {
            if (mode->operands.at(0) != shader.function) continue;
            const auto kind = static_cast<spv::ExecutionMode>(mode->operands.at(1));
            const auto sizes = std::span(mode->operands).subspan(2);
            if (kind == spv::ExecutionMode::LocalSize)
                return std::array<Index, 3>{sizes[0], sizes[1], sizes[2]};
            if (kind == spv::ExecutionMode::LocalSizeId) return shape_from_ids(module, sizes, constants);
        }
    }
    return std::nullopt;
}

std::optional<std::string> exceeded_workgroup_limit(const std::array<Index, 3>& shape,
                                                    const DeviceInfo& device) {
    const auto fits = [](Index size, Index limit) { return size >= 1 && size <= limit; };
    if (std::ranges::equal(shape, device.max_workgroup_shape, fits) &&
        shape[0] * shape[1] * shape[2] <= device.max_workgroup_size)
        return std::nullopt;
    return fmt::format("has a workgroup of {} threads, and the limit of {} is {}, within {}",
                       fmt::join(shape, "x"), device.name, device.max_workgroup_size,
                       fmt::join(device.max_workgroup_shape, "x"));
}

std::optional<std::string> exceeded_shader_limit(const Shader& shader, Constants constants,
                                                 const DeviceInfo& device) {
    if (const auto shape = workgroup_shape(shader, constants)) {
        if (auto complaint = exceeded_workgroup_limit(*shape, device)) return complaint;
    }
    if (const double bytes = shared_bytes(shader, constants);
        bytes > static_cast<double>(device.shared_memory_bytes)) {
        return fmt::format("needs {} bytes of shared memory, and the limit of {} is {}", bytes, device.name,
                           device.shared_memory_bytes);
    }
    if (shader.reads_push_constants && !shader.push_fields.empty()) {
        const BlockField& last = shader.push_fields.back();
        if (const Index bytes = last.offset + last.type.bits / 8; bytes > device.max_argument_bytes) {
            return fmt::format("needs {} bytes of push constants, and the limit of {} is {}", bytes,
                               device.name, device.max_argument_bytes);
        }
    }
    return missing_capability(shader.module, device)
        .or_else([&] { return missing_matrix_shape(shader.module, constants, device); })
        .or_else([&] { return unfit_for_matrices(shader, constants, device); });
}

}  // namespace nnbench
