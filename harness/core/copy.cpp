#include "harness/core/copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <immintrin.h>

namespace nnbench {
namespace {

/// Less may still be in the cache when it is read.
constexpr Index fewest_streamed_bytes = Index{4} << 20;

/// Ordinary stores first read the lines that they replace, and memcpy sees only one core's small piece.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
    constexpr std::size_t vector = sizeof(__m128i);
    std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % vector);
    std::memcpy(to, from, done);
    for (; done + vector <= bytes; done += vector) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    _mm_sfence();
    std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void copy_on_all_cores(std::byte* to, const std::byte* from, Index bytes) {
    parallel_for(bytes, byte_grain, [&](Index begin, Index end) {
        if (bytes >= fewest_streamed_bytes) {
            copy_past_cache(to + begin, from + begin, end - begin);
        } else {
            std::memcpy(to + begin, from + begin, end - begin);
        }
    });
}

}  // namespace nnbench
