#include "harness/user/spirv_module.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <spirv-tools/libspirv.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

using spv::Op;

/// Calls `tool(context, words, diagnostic)`, and throws its message if it fails.
template <typename Tool>
void run_tool(std::string_view code, const Tool& tool) {
    std::vector<std::uint32_t> words(code.size() / 4);
    code.copy(reinterpret_cast<char*>(words.data()), words.size() * 4);
    if (code.size() % 4 != 0 || words.empty() || words.front() != spv::MagicNumber)
        throw RequestError("not valid SPIR-V: it is not whole words that start with the magic number");
    const std::unique_ptr<spv_context_t, decltype(&spvContextDestroy)> context(
        spvContextCreate(SPV_ENV_VULKAN_1_3), spvContextDestroy);
    spv_diagnostic diagnostic = nullptr;
    const spv_result_t result = tool(context.get(), words, &diagnostic);
    const std::string message = diagnostic == nullptr ? "" : diagnostic->error;
    spvDiagnosticDestroy(diagnostic);
    if (result != SPV_SUCCESS) throw RequestError(fmt::format("not valid SPIR-V: {}", trim(message)));
}

spv_result_t append_instruction(void* list, const spv_parsed_instruction_t* parsed) {
    SpirvInstruction instruction{static_cast<Op>(parsed->opcode), parsed->type_id, parsed->result_id};
    const int skipped = 1 + (parsed->type_id != 0 ? 1 : 0) + (parsed->result_id != 0 ? 1 : 0);
    instruction.operands.assign(parsed->words + skipped, parsed->words + parsed->num_words);
    for (const spv_parsed_operand_t& operand : std::span(parsed->operands, parsed->num_operands)) {
        if (operand.type == SPV_OPERAND_TYPE_ID)
            instruction.references.push_back(parsed->words[operand.offset]);
    }
    auto& instructions = *static_cast<std::vector<SpirvInstruction>*>(list);
    constexpr std::size_t header_words = 5;
    instruction.end_word =
        (instructions.empty() ? header_words : instructions.back().end_word) + parsed->num_words;
    instructions.push_back(std::move(instruction));
    return SPV_SUCCESS;
}

/// Sizes are small and not negative, so signed and unsigned forms agree, and any other value is unknown.
std::optional<std::int64_t> fold(Op operation, const std::vector<std::int64_t>& values) {
    const auto is_size = [](std::int64_t value) { return value >= 0 && std::in_range<std::int32_t>(value); };
    if (!std::ranges::all_of(values, is_size)) return std::nullopt;
    const std::int64_t left = values.front();
    const std::int64_t right = values.back();
    switch (operation) {
        case Op::OpUConvert:
        case Op::OpSConvert:
            return left;
        case Op::OpIAdd:
            return left + right;
        case Op::OpISub:
            return left - right;
        case Op::OpIMul:
            return left * right;
        case Op::OpUDiv:
        case Op::OpSDiv:
            return right == 0 ? std::nullopt : std::optional(left / right);
        case Op::OpUMod:
        case Op::OpSMod:
        case Op::OpSRem:
            return right == 0 ? std::nullopt : std::optional(left % right);
        case Op::OpShiftLeftLogical:
            return left << (right % 32);
        case Op::OpShiftRightLogical:
        case Op::OpShiftRightArithmetic:
            return left >> (right % 32);
        case Op::OpIEqual:
            return left == right;
        case Op::OpINotEqual:
            return left != right;
        case Op::OpULessThan:
        case Op::OpSLessThan:
            return left < right;
        case Op::OpUGreaterThan:
        case Op::OpSGreaterThan:
            return left > right;
        case Op::OpSelect:
            return left != 0 ? values.at(1) : right;
        default:
            return std::nullopt;
    }
}

}  // namespace

std::string SpirvInstruction::text(std::size_t operand) const {
    return reinterpret_cast<const char*>(&operands.at(operand));
}

void validate_spirv(std::string_view code) {
    const std::unique_ptr<spv_validator_options_t, decltype(&spvValidatorOptionsDestroy)> options(
        spvValidatorOptionsCreate(), spvValidatorOptionsDestroy);
    spvValidatorOptionsSetScalarBlockLayout(options.get(), true);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options.get(), true);
    run_tool(code, [&](spv_context context, const auto& words, spv_diagnostic* diagnostic) {
        spv_const_binary_t binary{words.data(), words.size()};
        return spvValidateWithOptions(context, options.get(), &binary, diagnostic);
    });
}

SpirvModule::SpirvModule(std::string_view code) {
    run_tool(code, [&](spv_context context, const auto& words, spv_diagnostic* diagnostic) {
        return spvBinaryParse(context, &instructions_, words.data(), words.size(), nullptr,
                              append_instruction, diagnostic);
    });
    for (std::size_t position = 0; position < instructions_.size(); ++position) {
        position_by_result_.emplace(instructions_[position].result, position);
        positions_by_opcode_.emplace(instructions_[position].opcode, position);
    }
}

std::vector<const SpirvInstruction*> SpirvModule::all(Op opcode) const {
    std::vector<const SpirvInstruction*> found;
    for (auto [at, end] = positions_by_opcode_.equal_range(opcode); at != end; ++at)
        found.push_back(&instructions_[at->second]);
    return found;
}

const SpirvInstruction* SpirvModule::find(Op opcode, std::initializer_list<std::uint32_t> start) const {
    for (const SpirvInstruction* instruction : all(opcode)) {
        if (std::ranges::mismatch(start, instruction->operands).in1 == start.end()) return instruction;
    }
    return nullptr;
}

const SpirvInstruction& SpirvModule::definition(SpirvId id) const {
    return instructions_[position_by_result_.at(id)];
}

std::optional<std::uint32_t> SpirvModule::decoration(SpirvId id, spv::Decoration wanted) const {
    const SpirvInstruction* found = find(Op::OpDecorate, {id, std::to_underlying(wanted)});
    if (found == nullptr) return std::nullopt;
    return found->operands.size() > 2 ? found->operands[2] : 0;
}

bool SpirvModule::member_has(SpirvId structure, spv::Decoration wanted) const {
    return find(Op::OpMemberDecorate, {structure, 0, std::to_underlying(wanted)}) != nullptr;
}

std::uint32_t SpirvModule::member_offset(SpirvId structure, std::uint32_t member) const {
    const auto* found =
        find(Op::OpMemberDecorate, {structure, member, std::to_underlying(spv::Decoration::Offset)});
    return found == nullptr ? 0 : found->operands.at(3);
}

std::string SpirvModule::name(SpirvId id) const {
    const SpirvInstruction* found = find(Op::OpName, {id});
    return found == nullptr ? "" : found->text(1);
}

std::string SpirvModule::member_name(SpirvId structure, std::uint32_t member) const {
    const SpirvInstruction* found = find(Op::OpMemberName, {structure, member});
    return found == nullptr ? "" : found->text(2);
}

std::set<SpirvId> SpirvModule::reachable_from(SpirvId function) const {
    std::set<SpirvId> reached{function};
    for (std::vector<SpirvId> pending{function}; !pending.empty();) {
        std::size_t at = position_by_result_.at(pending.back());
        for (pending.pop_back(); instructions_.at(at).opcode != Op::OpFunctionEnd; ++at) {
            for (const SpirvId id : instructions_[at].references) {
                if (reached.insert(id).second && definition(id).opcode == Op::OpFunction)
                    pending.push_back(id);
            }
        }
    }
    return reached;
}

std::optional<std::int64_t> SpirvModule::constant(SpirvId id,
                                                  const SpecializationConstants& constants) const {
    if (const auto slot = decoration(id, spv::Decoration::SpecId); slot && constants.contains(*slot))
        return constants.at(*slot);
    const SpirvInstruction& defined = definition(id);
    switch (defined.opcode) {
        case Op::OpConstant:
        case Op::OpSpecConstant:
            return defined.operands.at(0);
        case Op::OpConstantTrue:
        case Op::OpSpecConstantTrue:
            return 1;
        case Op::OpConstantNull:
        case Op::OpConstantFalse:
        case Op::OpSpecConstantFalse:
            return 0;
        case Op::OpSpecConstantOp:
            break;
        default:
            return std::nullopt;
    }
    const auto operation = static_cast<Op>(defined.operands.at(0));
    if (operation == Op::OpCompositeExtract) {
        // GLSL sizes arrays by gl_WorkGroupSize.x in this way.
        const SpirvInstruction& vector = definition(defined.operands.at(1));
        if (vector.opcode != Op::OpSpecConstantComposite) return std::nullopt;
        return constant(vector.operands.at(defined.operands.at(2)), constants);
    }
    std::vector<std::int64_t> values;
    values.reserve(defined.references.size());
    for (const SpirvId operand : defined.references)
        values.push_back(constant(operand, constants).value_or(-1));
    return fold(operation, values);
}

}  // namespace nnbench
