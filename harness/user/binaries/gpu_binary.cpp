#include "harness/user/binaries/gpu_binary.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/user/binaries/elf_file.hpp"

namespace nnbench {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";

/// What hipcc --genco writes: a count, and then each entry's offset, size and id.
std::vector<std::string_view> unbundle(std::string_view bytes) {
    std::vector<std::string_view> objects;
    std::uint64_t at = bundle_magic.size();
    const auto next = [&] { return record_at<std::uint64_t>(bytes, (at += 8) - 8); };
    for (std::uint64_t left = next(); left > 0; --left) {
        const std::uint64_t offset = next();
        const std::uint64_t size = next();
        const std::uint64_t id_size = next();
        if (slice(bytes, at, id_size).contains("amdgcn")) objects.push_back(slice(bytes, offset, size));
        at += id_size;
    }
    return objects;
}

/// 90 for "sm_90a", and 0 for any card that is not NVIDIA's.
int compute_capability(std::string_view architecture) {
    int number = 0;
    if (architecture.starts_with("sm_"))
        std::from_chars(architecture.begin() + 3, architecture.end(), number);
    return number;
}

bool runs_on(const GpuBinary& binary, std::string_view architecture) {
    const int built = compute_capability(binary.architecture);
    const int card = compute_capability(architecture);
    // The driver knows which cards a generic target covers.
    if (built == 0 && binary.architecture.ends_with("-generic")) return architecture.starts_with("gfx");
    if (built == 0) return binary.architecture == architecture;
    if (binary.architecture.ends_with('a')) return built == card;
    const bool is_of_one_family = !binary.is_ptx || binary.architecture.ends_with('f');
    return built <= card && (!is_of_one_family || built / 10 == card / 10);
}

/// What nvcc puts in a library: containers, each with entries of PTX or a cubin. NVIDIA does not document the
/// format, and the tests hold this to what nvcc writes.
std::vector<GpuBinary> fatbin_targets(std::string_view bytes) {
    constexpr std::uint32_t magic = 0xba55ed50;
    constexpr std::uint64_t is_for_one_card = 1 << 20;
    constexpr std::uint64_t is_for_one_family = 1 << 21;
    std::vector<GpuBinary> targets;
    while (bytes.size() >= 16 && record_at<std::uint32_t>(bytes, 0) == magic) {
        std::string_view entries = slice(bytes, 16, record_at<std::uint64_t>(bytes, 8));
        bytes.remove_prefix(std::min<std::size_t>(16 + round_up(std::ssize(entries), 8), bytes.size()));
        while (!entries.empty()) {
            const std::string_view header = slice(entries, 0, record_at<std::uint32_t>(entries, 4));
            const auto flags = record_at<std::uint64_t>(header, 40);
            const char* suffix = (flags & is_for_one_family) != 0 ? "f" : "";
            if ((flags & is_for_one_card) != 0) suffix = "a";
            targets.push_back(
                {.architecture = fmt::format("sm_{}{}", record_at<std::uint32_t>(header, 28), suffix),
                 .is_ptx = record_at<std::uint16_t>(header, 0) == 1});
            entries.remove_prefix(header.size() +
                                  slice(entries, header.size(), record_at<std::uint64_t>(header, 8)).size());
        }
    }
    return targets;
}

[[noreturn]] void refuse_card(const std::set<std::string>& built_for, std::string_view architecture) {
    throw RequestError(fmt::format("it was built for {}, and does not run on {}",
                                   fmt::join(built_for, " and "), architecture));
}

GpuBinary read_one_binary(std::string_view bytes) {
    if (bytes.starts_with("CCOB"))
        throw RequestError("it is a compressed bundle; compile it with --no-offload-compress");
    if (!bytes.starts_with(ELFMAG)) return read_ptx(bytes);
    constexpr int cuda_machine = 190;
    constexpr int amdgpu_machine = 224;
    const int machine = record_at<Elf64_Ehdr>(bytes, 0).e_machine;
    if (machine != cuda_machine && machine != amdgpu_machine) throw RequestError("it is not code for a GPU");
    return machine == cuda_machine ? read_cubin(bytes) : read_amd_code_object(bytes);
}

}  // namespace

std::vector<std::string> GpuBinary::symbols() const {
    std::vector<std::string> all;
    all.reserve(kernels.size());
    for (const CompiledKernel& kernel : kernels) all.push_back(kernel.symbol);
    return all;
}

GpuBinary read_gpu_binary(std::string_view bytes, std::string_view architecture) {
    std::set<std::string> others;
    for (const std::string_view object :
         bytes.starts_with(bundle_magic) ? unbundle(bytes) : std::vector{bytes}) {
        GpuBinary binary = read_one_binary(object);
        if (runs_on(binary, architecture)) return binary;
        others.insert(binary.architecture);
    }
    if (others.empty()) throw RequestError("it is a bundle with no code for a GPU");
    refuse_card(others, architecture);
}

void check_library_runs_on(std::string_view library, std::string_view architecture) {
    const ElfFile elf(library);
    if (const auto* amd = elf.section(".hip_fatbin"); amd != nullptr && amd->bytes.starts_with(bundle_magic))
        read_gpu_binary(amd->bytes, architecture);
    const auto* nvidia = elf.section(".nv_fatbin");
    if (nvidia == nullptr) return;
    std::set<std::string> others;
    for (const GpuBinary& target : fatbin_targets(nvidia->bytes)) {
        if (runs_on(target, architecture)) return;
        others.insert(target.architecture);
    }
    if (!others.empty()) refuse_card(others, architecture);
}

}  // namespace nnbench
