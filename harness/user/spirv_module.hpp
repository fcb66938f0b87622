#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <spirv/unified1/spirv.hpp11>

namespace nnbench {

using SpirvId = std::uint32_t;
using SpecializationConstants = std::map<std::uint32_t, std::uint32_t>;

struct SpirvInstruction {
    spv::Op opcode = spv::Op::OpNop;
    SpirvId type = 0;
    SpirvId result = 0;
    std::vector<std::uint32_t> operands;  ///< The words after the type and the result.
    std::vector<SpirvId> references;      ///< Those of the operands that are ids.
    std::size_t end_word = 0;             ///< Where the next instruction starts in the module.

    /// The literal string that starts at this operand.
    [[nodiscard]] std::string text(std::size_t operand) const;
};

/// Throws RequestError with the validator's message unless Vulkan 1.3 allows this module.
void validate_spirv(std::string_view code);

/// A valid module, parsed by SPIRV-Tools and indexed.
class SpirvModule {
public:
    explicit SpirvModule(std::string_view code);

    [[nodiscard]] std::vector<const SpirvInstruction*> all(spv::Op opcode) const;
    [[nodiscard]] const SpirvInstruction& definition(SpirvId id) const;
    /// The decoration's first operand, or 0 if it has none.
    [[nodiscard]] std::optional<std::uint32_t> decoration(SpirvId id, spv::Decoration wanted) const;
    /// Whether a structure's first member has it.
    [[nodiscard]] bool member_has(SpirvId structure, spv::Decoration wanted) const;
    [[nodiscard]] std::uint32_t member_offset(SpirvId structure, std::uint32_t member) const;
    /// Empty where debug names were stripped.
    [[nodiscard]] std::string name(SpirvId id) const;
    [[nodiscard]] std::string member_name(SpirvId structure, std::uint32_t member) const;
    /// Every id that the function, or one that it calls, refers to.
    [[nodiscard]] std::set<SpirvId> reachable_from(SpirvId function) const;

    /// An integer or boolean constant, with these specialization constants set.
    /// Nothing if it is computed by an operation that sizes are not usually made with.
    [[nodiscard]] std::optional<std::int64_t> constant(SpirvId id,
                                                       const SpecializationConstants& constants) const;

private:
    [[nodiscard]] const SpirvInstruction* find(spv::Op opcode,
                                               std::initializer_list<std::uint32_t> start) const;

    std::vector<SpirvInstruction> instructions_;
    std::map<SpirvId, std::size_t> position_by_result_;
    std::multimap<spv::Op, std::size_t> positions_by_opcode_;
};

}  // namespace nnbench
