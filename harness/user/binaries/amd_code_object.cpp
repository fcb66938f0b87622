// As LLVM's AMDGPUUsage describes code objects from version 4 on.

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harness/core/error.hpp"
#include "harness/user/binaries/elf_file.hpp"
#include "harness/user/binaries/gpu_binary.hpp"

namespace nnbench {
namespace {

/// MessagePack.
std::string_view amd_metadata(const ElfFile& elf) {
    constexpr Elf64_Word metadata_note = 32;
    for (const ElfFile::Section& section : elf.sections()) {
        for (Index at = 0; section.header.sh_type == SHT_NOTE && at < std::ssize(section.bytes);) {
            const auto note = record_at<Elf64_Nhdr>(section.bytes, at);
            at += Index{sizeof note} + round_up(note.n_namesz, 4);
            if (note.n_type == metadata_note) return slice(section.bytes, at, note.n_descsz);
            at += round_up(note.n_descsz, 4);
        }
    }
    throw RequestError("it has no AMDGPU metadata");
}

CompiledKernel amd_kernel(const nlohmann::json& kernel) {
    const auto number = [&](const char* key) { return kernel.at(key).get<Index>(); };
    CompiledKernel made{.symbol = kernel.at(".name").get<std::string>(),
                        .resources = {.registers = number(".vgpr_count"),
                                      .spill_bytes = number(".private_segment_fixed_size"),
                                      .shared_bytes = number(".group_segment_fixed_size")}};
    for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
        const auto kind = argument.at(".value_kind").get<std::string>();
        if (kind.starts_with("hidden_")) continue;
        made.parameters.push_back(
            {.bytes = argument.at(".size").get<Index>(),
             .is_pointer = kind == "global_buffer" ? std::optional(true) : std::nullopt});
    }
    return made;
}

}  // namespace

GpuBinary read_amd_code_object(std::string_view bytes) {
    const std::string_view packed = amd_metadata(ElfFile(bytes));
    try {
        const auto metadata = nlohmann::json::from_msgpack(packed);
        // "amdgcn-amd-amdhsa--gfx90a:xnack-"
        const auto target = metadata.at("amdhsa.target").get<std::string>();
        const std::string processor = target.substr(0, target.find(':'));
        GpuBinary binary{.image = std::string(bytes),
                         .architecture = processor.substr(std::min(processor.find("gfx"), processor.size()))};
        for (const nlohmann::json& kernel : metadata.at("amdhsa.kernels"))
            binary.kernels.push_back(amd_kernel(kernel));
        return binary;
    } catch (const nlohmann::json::exception& error) {
        throw RequestError(std::string("its AMDGPU metadata is damaged, or older than version 4: ") +
                           error.what());
    }
}

}  // namespace nnbench
