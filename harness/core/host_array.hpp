#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace nnbench {

void* allocate_host_bytes(std::size_t bytes);
void free_host_bytes(void* block, std::size_t bytes) noexcept;
/// From now on, the memory of large arrays stays with the process, for later ones.
void keep_freed_host_arrays();

/// Leaves new elements uninitialised: zeroing gigabytes on one thread costs more than filling them on all.
template <typename Value>
struct UninitialisedAllocator {
    using value_type = Value;  // NOLINT(readability-identifier-naming)

    UninitialisedAllocator() = default;
    template <typename Other>
    explicit UninitialisedAllocator(const UninitialisedAllocator<Other>& /*other*/) {}
    bool operator==(const UninitialisedAllocator&) const = default;

    Value* allocate(std::size_t count) {
        return static_cast<Value*>(allocate_host_bytes(count * sizeof(Value)));
    }
    void deallocate(Value* block, std::size_t count) { free_host_bytes(block, count * sizeof(Value)); }

    template <typename Other>
    void construct(Other* place) {
        ::new (static_cast<void*>(place)) Other;
    }

    template <typename Other, typename Argument>
    void construct(Other* place, Argument&& argument) {
        std::construct_at(place, std::forward<Argument>(argument));
    }
};

/// A vector whose size constructor and `resize` do not initialise.
template <typename Value>
using HostArray = std::vector<Value, UninitialisedAllocator<Value>>;

}  // namespace nnbench
