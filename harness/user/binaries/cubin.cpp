// NVIDIA does not document a cubin's attributes. These are what `cuobjdump --dump-elf` names, and the tests
// hold them to the report of ptxas.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "harness/user/binaries/elf_file.hpp"
#include "harness/user/binaries/gpu_binary.hpp"

namespace nnbench {
namespace {

enum class CubinAttribute : std::uint8_t {
    min_stack_size = 0x12,
    parameter = 0x17,
    register_count = 0x2f,
    large_parameter = 0x45
};

/// The values of one attribute in a .nv.info section. A record is a format, the attribute and 16 bits, which
/// in format 4 are the size of the value that follows.
std::vector<std::string_view> cubin_values(const ElfFile::Section* section, CubinAttribute wanted) {
    std::vector<std::string_view> values;
    for (std::size_t at = 0; section != nullptr && at < section->bytes.size(); at += 4) {
        if (record_at<std::uint8_t>(section->bytes, at) != 4) continue;
        const auto size = record_at<std::uint16_t>(section->bytes, at + 2);
        if (record_at<CubinAttribute>(section->bytes, at + 1) == wanted)
            values.push_back(slice(section->bytes, at + 4, size));
        at += size;
    }
    return values;
}

std::map<std::size_t, Index> by_symbol(const ElfFile& elf, CubinAttribute attribute) {
    std::map<std::size_t, Index> numbers;
    for (const std::string_view value : cubin_values(elf.section(".nv.info"), attribute))
        numbers[record_at<std::uint32_t>(value, 0)] = record_at<std::uint32_t>(value, 4);
    return numbers;
}

std::vector<ParameterType> cubin_parameters(const ElfFile::Section* section) {
    std::vector<ParameterType> parameters;
    for (const CubinAttribute form : {CubinAttribute::parameter, CubinAttribute::large_parameter}) {
        for (const std::string_view value : cubin_values(section, form)) {
            const std::size_t ordinal = record_at<std::uint16_t>(value, 4);
            const auto word = record_at<std::uint32_t>(value, 8);
            parameters.resize(std::max(parameters.size(), ordinal + 1));
            parameters[ordinal].bytes = form == CubinAttribute::parameter ? word >> 18 : word & 0xffff;
        }
    }
    return parameters;
}

}  // namespace

GpuBinary read_cubin(std::string_view bytes) {
    const ElfFile elf(bytes);
    const unsigned capability =
        elf.header().e_flags >> (elf.header().e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    GpuBinary binary{.image = std::string(bytes), .architecture = fmt::format("sm_{}", capability)};
    auto registers = by_symbol(elf, CubinAttribute::register_count);
    auto stacks = by_symbol(elf, CubinAttribute::min_stack_size);
    // From sm_90 on, a kernel's shared memory starts with a part that is the system's.
    const Index reserved_bytes = capability >= 90 ? 1024 : 0;
    constexpr unsigned is_entry = 0x10;
    const std::vector<ElfFile::Symbol> symbols = elf.symbols(".symtab");
    for (std::size_t index = 0; index < symbols.size(); ++index) {
        const auto& [name, entry] = symbols[index];
        if (!symbols[index].is_defined_function() || (entry.st_other & is_entry) == 0) continue;
        const ElfFile::Section* shared = elf.section(fmt::format(".nv.shared.{}", name));
        const Index shared_bytes = shared != nullptr ? static_cast<Index>(shared->header.sh_size) : 0;
        binary.kernels.push_back({std::string(name),
                                  cubin_parameters(elf.section(fmt::format(".nv.info.{}", name))),
                                  {.registers = registers[index],
                                   .spill_bytes = stacks[index],
                                   .shared_bytes = std::max<Index>(shared_bytes - reserved_bytes, 0)}});
    }
    return binary;
}

}  // namespace nnbench
