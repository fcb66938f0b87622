#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace nnbench {

/// Asks for huge pages under a large block, which are faulted in more than twice as fast.
void advise_huge_pages(void* block, std::size_t bytes);

/// Leaves new elements uninitialised: zeroing gigabytes on one thread costs more than filling them on all.
template <typename Value>
struct UninitialisedAllocator : std::allocator<Value> {
    using std::allocator<Value>::allocator;

    Value* allocate(std::size_t count) {
        Value* const block = std::allocator<Value>::allocate(count);
        advise_huge_pages(block, count * sizeof(Value));
        return block;
    }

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
