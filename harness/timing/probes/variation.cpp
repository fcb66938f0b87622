#include "harness/timing/probes/variation.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/core/programs.hpp"

namespace nnbench {
namespace {

// These agree with variation.slang and variation.hip.
constexpr Index vary_threads = 256;
/// Workgroups that prefetch each line. A cache in partitions, such as an H100's, has a copy for each that
/// read it.
constexpr Index prefetch_readers = 4;

/// What `vary` needs to know of a tensor, in the order of the shaders' parameters.
struct VariedTensor {
    VariedTensor(Index tensor_bytes, DType dtype, VariationKind kind)
        : bytes(kind == VariationKind::resampled ? tensor_bytes - tensor_bytes % variation_vector_bytes
                                                 : tensor_bytes),
          element_bits(8 * size_of(dtype)),
          exponent_mask(kind == VariationKind::resampled ? 0 : format_of(dtype).exponent_mask()),
          // Near enough for the second read to hit the cache.
          farthest_donor(kind != VariationKind::borrowed_signs ? 0 : std::min<Index>(vectors() - 1, 4096)) {}

    [[nodiscard]] Index vectors() const { return ceil_div(bytes, variation_vector_bytes); }

    Index bytes;
    std::uint32_t element_bits;
    std::uint32_t exponent_mask;   ///< With none, vectors are resampled.
    std::uint32_t farthest_donor;  ///< In vectors. With no donor, elements shrink.
};

/// The finaliser of MurmurHash3.
std::uint32_t scramble(std::uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6b;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    return bits ^ bits >> 16;
}

/// Free of branches, so that a loop of it is vectorised. `place` is the element's lowest bit.
std::uint32_t vary_element(std::uint32_t word, std::uint32_t donor, std::uint32_t noise, std::uint32_t place,
                           const VariedTensor& tensor) {
    const std::uint32_t exponent = tensor.exponent_mask << place;
    const std::uint32_t low = ((tensor.exponent_mask & -tensor.exponent_mask) / 8 - 1) << place;
    const std::uint32_t sign = (donor & exponent) == 0 ? 0 : 1U << (place + tensor.element_bits - 1);
    const std::uint32_t moved =
        tensor.farthest_donor == 0 ? word - (noise & low) : (word & ~low) | (noise & low);
    return (word & exponent) == 0 ? word : (moved & ~sign) | (donor & sign);
}

constexpr Index block_bytes = 4096;
using WordBlock = std::array<std::uint32_t, block_bytes / 4>;

/// From `first` on, as if the bytes were padded to a whole vector and then began again.
WordBlock load_block(std::span<const std::byte> bytes, Index first) {
    const Index padded = round_up(std::ssize(bytes), variation_vector_bytes);
    WordBlock words{};
    const auto into = std::as_writable_bytes(std::span(words));
    for (Index done = 0, from = first % padded; done < block_bytes; done += padded - from, from = 0)
        std::memcpy(&into[done], &bytes[from], std::min(block_bytes - done, std::ssize(bytes) - from));
    return words;
}

void resample(std::span<const std::byte> original, std::span<std::byte> varied, std::uint32_t key) {
    constexpr Index size = variation_vector_bytes;
    const Index vectors = std::ssize(original) / size;
    for (Index at = 0; at < vectors; ++at) {
        const Index source = scramble(key + static_cast<std::uint32_t>(at)) % vectors;
        std::memcpy(&varied[at * size], &original[source * size], size);
    }
    std::ranges::copy(original.subspan(vectors * size), varied.begin() + vectors * size);
}

Launch variation_launch(const std::string& entry, Index items, std::vector<Argument> arguments,
                        const DeviceInfo& device, std::function<void(std::span<void* const>)> on_host) {
    return {.program = device.api == Api::vulkan
                           ? slang_program("harness/timing/probes/" + entry)
                           : hip_program("harness/timing/probes/variation.hip", entry, DType::f32),
            .arguments = std::move(arguments),
            .grid = folded_grid(ceil_div(items, vary_threads), device),
            .workgroup = {vary_threads, 1, 1},
            .on_host = std::move(on_host)};
}

}  // namespace

std::optional<VariationKind> variation_kind_for(const HostTensor& input, VariationKind wanted) {
    const InputRange range = input.spec().range;
    const auto resampled = input.spec().bytes() >= 2 * variation_vector_bytes
                               ? std::optional(VariationKind::resampled)
                               : std::nullopt;
    // A user's own indices may be sorted, or distinct.
    if (is_integer(input.spec().dtype))
        return wanted == VariationKind::kept_signs || input.spec().is_table ? std::nullopt : resampled;
    if (range == InputRange{}) return wanted;
    // A value that keeps its sign loses less than an eighth.
    for (Index index = 0, count = range.contains(0) ? 0 : input.elements(); index < count; ++index) {
        if (!range.contains(0.875 * input[index])) return resampled;
    }
    return VariationKind::kept_signs;
}

void KeySequence::advance() {
    key = counted_keys > 0 ? scramble(++counter) : last_key;
    if (counted_keys > 0) --counted_keys;
}

void vary(std::span<const std::byte> original, std::span<std::byte> varied, DType dtype,
          Variation variation) {
    const VariedTensor tensor(std::ssize(original), dtype, variation.kind);
    if (variation.kind == VariationKind::resampled) return resample(original, varied, variation.key);
    const Index distance = tensor.farthest_donor == 0 ? 0 : 1 + variation.key % tensor.farthest_donor;
    const auto vary_block = [&](Index first) {
        WordBlock words = load_block(original, first);
        const WordBlock donors = load_block(original, first + distance * variation_vector_bytes);
        const std::uint32_t start = variation.key + static_cast<std::uint32_t>(first / 4);
        for (std::uint32_t place = 0; place < 32; place += tensor.element_bits) {
            for (std::uint32_t i = 0; i < words.size(); ++i)
                words[i] = vary_element(words[i], donors[i], scramble(start + i), place, tensor);
        }
        std::memcpy(&varied[first], words.data(), std::min(block_bytes, tensor.bytes - first));
    };
    parallel_for(ceil_div(tensor.bytes, block_bytes), 64, [&](Index begin, Index end) {
        for (Index block = begin; block < end; ++block) vary_block(block * block_bytes);
    });
}

Launch next_key_launch(const BufferRef& keys, const DeviceInfo& device) {
    return variation_launch("next_key", 1, {keys}, device, [](std::span<void* const> addresses) {
        static_cast<KeySequence*>(addresses[0])->advance();
    });
}

Launch vary_launch(const BufferRef& original, const BufferRef& varied, const TensorSpec& tensor,
                   const BufferRef& keys, VariationKind kind, const DeviceInfo& device) {
    const VariedTensor layout(tensor.bytes(), tensor.dtype, kind);
    const auto on_host = [tensor, kind](std::span<void* const> addresses) {
        const auto bytes = [&](int index) {
            return std::span(static_cast<std::byte*>(addresses[index]), tensor.bytes());
        };
        vary(bytes(0), bytes(1), tensor.dtype, {static_cast<KeySequence*>(addresses[2])->key, kind});
    };
    return variation_launch("vary", layout.vectors(),
                            {original, varied, keys, layout.bytes, layout.element_bits, layout.exponent_mask,
                             layout.farthest_donor},
                            device, on_host);
}

Launch prefetch_launch(const BufferRef& memory, Index bytes, const BufferRef& keys,
                       const DeviceInfo& device) {
    const Index vectors = ceil_div(bytes, variation_vector_bytes);
    // The host's caches hold what they can of the variation that it has just written.
    return variation_launch("prefetch", prefetch_readers * round_up(vectors, vary_threads),
                            {memory, keys, vectors}, device, [](std::span<void* const>) {});
}

}  // namespace nnbench
