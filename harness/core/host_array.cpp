#include "harness/core/host_array.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <new>

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

namespace nnbench {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t least_mapped_bytes = 2 * huge_page;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t red_zone = 4096;
#else
constexpr std::size_t red_zone = 0;
#endif

std::size_t in_huge_pages(std::size_t bytes) {
    return (bytes + red_zone + huge_page - 1) / huge_page * huge_page;
}

void unmap(std::byte* block, std::size_t bytes) {
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    munmap(block, bytes);
}

/// Large blocks. glibc unmaps those of any thread but the first, whatever it is told, and faulting their
/// pages in again takes longer than most references.
class MappedBlocks {
public:
    /// Never destroyed, since other statics may hold blocks.
    static MappedBlocks& of_process() {
        static auto* const blocks = new MappedBlocks;
        return *blocks;
    }

    void keep_freed() {
        const std::scoped_lock lock(mutex_);
        keeps_freed_ = true;
    }

    void* take(std::size_t bytes) {
        const std::scoped_lock lock(mutex_);
        // What is too short wraps round to more than any spare room.
        const auto best =
            std::ranges::min_element(freed_, {}, [&](const auto& range) { return range.second - bytes; });
        if (best != freed_.end() && best->second >= bytes) {
            best->second -= bytes;
            std::byte* const block = best->first + best->second;
            if (best->second == 0) freed_.erase(best);
            return block;
        }
        // So that the process never holds more than it has once needed.
        for (std::size_t unmapped = 0; unmapped < bytes && !freed_.empty();) {
            const auto shortest = std::ranges::min_element(freed_, {}, &Ranges::value_type::second);
            unmap(shortest->first, shortest->second);
            unmapped += shortest->second;
            freed_.erase(shortest);
        }
        void* const block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (block == MAP_FAILED) throw std::bad_alloc();
        // They are faulted in more than twice as fast.
        madvise(block, bytes, MADV_HUGEPAGE);
        ASAN_POISON_MEMORY_REGION(block, bytes);
        return block;
    }

    void give_back(std::byte* block, std::size_t bytes) {
        const std::scoped_lock lock(mutex_);
        if (!keeps_freed_) {
            unmap(block, bytes);
            return;
        }
        ASAN_POISON_MEMORY_REGION(block, bytes);
        if (const auto after = freed_.extract(block + bytes)) bytes += after.mapped();
        const auto next = freed_.lower_bound(block);
        const auto before = next == freed_.begin() ? freed_.end() : std::prev(next);
        if (before != freed_.end() && before->first + before->second == block) {
            before->second += bytes;
        } else {
            freed_.emplace_hint(next, block, bytes);
        }
    }

private:
    using Ranges = std::map<std::byte*, std::size_t>;

    std::mutex mutex_;
    bool keeps_freed_ = false;
    Ranges freed_;
};

}  // namespace

void* allocate_host_bytes(std::size_t bytes) {
    if (bytes < least_mapped_bytes) return ::operator new(bytes);
    void* const block = MappedBlocks::of_process().take(in_huge_pages(bytes));
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    return block;
}

void free_host_bytes(void* block, std::size_t bytes) noexcept {
    if (bytes < least_mapped_bytes) {
        ::operator delete(block);
    } else {
        MappedBlocks::of_process().give_back(static_cast<std::byte*>(block), in_huge_pages(bytes));
    }
}

void keep_freed_host_arrays() {
    MappedBlocks::of_process().keep_freed();
}

}  // namespace nnbench
