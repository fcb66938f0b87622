#include "harness/user/binaries/elf_file.hpp"

#include <algorithm>

#include "harness/core/error.hpp"

namespace nnbench {

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset)
        throw RequestError("it is cut short or damaged");
    return bytes.substr(offset, size);
}

ElfFile::ElfFile(std::string_view bytes) {
    if (!bytes.starts_with(ELFMAG "\2\1")) throw RequestError("it is not a 64-bit, little-endian ELF file");
    header_ = record_at<Elf64_Ehdr>(bytes, 0);
    // A loader is given no size, so all that it reads must be there.
    slice(bytes, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr));
    const std::string_view table = slice(bytes, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
    for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Shdr)) {
        const auto entry = record_at<Elf64_Shdr>(table, offset);
        // NVIDIA has types of its own for memory that takes no room in the file.
        const bool is_empty =
            entry.sh_type == SHT_NOBITS || (entry.sh_type >= SHT_LOPROC && (entry.sh_flags & SHF_WRITE) != 0);
        sections_.push_back({{}, entry, is_empty ? "" : slice(bytes, entry.sh_offset, entry.sh_size)});
    }
    for (Section& each : sections_) each.name = string_at(header_.e_shstrndx, each.header.sh_name);
}

std::string_view ElfFile::string_at(std::uint32_t table, std::uint32_t offset) const {
    const std::string_view strings = table < sections_.size() ? sections_[table].bytes : "";
    return slice(strings, offset, strings.find('\0', offset) - offset);
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
}

std::vector<ElfFile::Symbol> ElfFile::symbols(std::string_view table) const {
    std::vector<Symbol> all;
    const Section* found = section(table);
    for (std::size_t at = 0; found != nullptr && at < found->bytes.size(); at += sizeof(Elf64_Sym)) {
        const auto entry = record_at<Elf64_Sym>(found->bytes, at);
        all.push_back({string_at(found->header.sh_link, entry.st_name), entry});
    }
    return all;
}

std::vector<std::string_view> ElfFile::needed_libraries() const {
    std::vector<std::string_view> names;
    const Section* table = section(".dynamic");
    for (std::size_t at = 0; table != nullptr && at < table->bytes.size(); at += sizeof(Elf64_Dyn)) {
        if (record_at<Elf64_Sxword>(table->bytes, at) != DT_NEEDED) continue;
        const auto offset = record_at<Elf64_Xword>(table->bytes, at + sizeof(Elf64_Sxword));
        names.push_back(string_at(table->header.sh_link, static_cast<std::uint32_t>(offset)));
    }
    return names;
}

}  // namespace nnbench
