#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <elf.h>

namespace nnbench {

/// These throw RequestError if the bytes end before what is asked for.
std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size);

template <typename Record>
Record record_at(std::string_view bytes, std::uint64_t offset) {
    std::array<char, sizeof(Record)> raw{};
    slice(bytes, offset, raw.size()).copy(raw.data(), raw.size());
    return std::bit_cast<Record>(raw);
}

/// The sections and symbols of a 64-bit ELF file, which must outlive this.
class ElfFile {
public:
    struct Section {
        std::string_view name;
        Elf64_Shdr header;
        std::string_view bytes;
    };

    struct Symbol {
        std::string_view name;
        Elf64_Sym entry;

        [[nodiscard]] bool is_defined_function() const {
            return ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF;
        }
    };

    /// Throws RequestError.
    explicit ElfFile(std::string_view bytes);

    [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
    [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
    /// Null if there is none.
    [[nodiscard]] const Section* section(std::string_view name) const;
    /// Of the table ".symtab" or ".dynsym", by index.
    [[nodiscard]] std::vector<Symbol> symbols(std::string_view table) const;
    /// The names of the shared libraries that it is linked to.
    [[nodiscard]] std::vector<std::string_view> needed_libraries() const;

private:
    [[nodiscard]] std::string_view string_at(std::uint32_t table, std::uint32_t offset) const;

    Elf64_Ehdr header_{};
    std::vector<Section> sections_;
};

}  // namespace nnbench
