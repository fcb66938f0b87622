// The device's side of variation.cpp, which must give the same bits. A thread takes 16 bytes.
#include "harness/timing/probes/eviction.hiph"
#include "harness/timing/probes/scramble.hiph"

struct KeySequence {
    uint32_t key, counter, counted_keys, last_key;
};

DEVICE uint32_t vary_word(uint32_t word, uint32_t donor, uint32_t noise, uint32_t element_bits,
                          uint32_t exponent_mask, bool shrinks) {
#pragma unroll
    for (uint32_t place = 0; place < 32; place += 16) {
        if (place != 0 && element_bits == 32) break;
        const uint32_t exponent = exponent_mask << place;
        const uint32_t sign = 1U << (place + element_bits - 1);
        const uint32_t low = ((exponent_mask & -exponent_mask) / 8 - 1) << place;
        if ((word & exponent) == 0) continue;
        word = shrinks ? word - (noise & low) : (word & ~low) | (noise & low);
        if ((donor & exponent) != 0) word = (word & ~sign) | (donor & sign);
    }
    return word;
}

extern "C" __global__ void next_key(KeySequence* keys) {
    if (threadIdx.x != 0) return;
    keys->key = keys->counted_keys > 0 ? scramble(++keys->counter) : keys->last_key;
    if (keys->counted_keys > 0) --keys->counted_keys;
}

extern "C" __global__ void vary(const uint4* original, uint4* varied, const KeySequence* keys, int64_t bytes,
                                uint32_t element_bits, uint32_t exponent_mask, uint32_t farthest_donor) {
    const int64_t vector = folded_workgroup() * blockDim.x + threadIdx.x;
    const int64_t vectors = (bytes + 15) / 16;
    if (vector >= vectors) return;
    if (vector % 8 == 0) evict_normally(varied + vector);
    const uint32_t key = keys->key;
    const int64_t donor = vector + (farthest_donor == 0 ? 0 : 1 + key % farthest_donor);
    const uint4 own =
        original[exponent_mask == 0 ? scramble(key + static_cast<uint32_t>(vector)) % vectors : vector];
    const uint4 other = original[donor < vectors ? donor : donor - vectors];
    const auto word = [&](uint32_t bits, uint32_t donor_bits, uint32_t i) {
        const uint32_t noise = scramble(key + 4 * static_cast<uint32_t>(vector) + i);
        return vary_word(bits, donor_bits, noise, element_bits, exponent_mask, farthest_donor == 0);
    };
    const uint32_t words[4] = {word(own.x, other.x, 0), word(own.y, other.y, 1), word(own.z, other.z, 2),
                               word(own.w, other.w, 3)};
    const int64_t room = bytes - 16 * vector;
    if (room >= 16) {
        varied[vector] = make_uint4(words[0], words[1], words[2], words[3]);
        return;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        if (2 * i < room) reinterpret_cast<uint16_t*>(varied + vector)[i] = words[i / 2] >> i % 2 * 16;
    }
}

/// The store never happens, for no input holds this NaN, but it keeps the load alive.
extern "C" __global__ void prefetch(const uint4* tensor, KeySequence* keys, int64_t vectors) {
    constexpr int readers = 4;
    const int64_t vector = folded_workgroup() / readers * blockDim.x + threadIdx.x;
    if (vector >= vectors) return;
    const uint4 bits = tensor[vector];
    if ((bits.x & bits.y & bits.z & bits.w) == ~0U) keys->key = 0;
}
