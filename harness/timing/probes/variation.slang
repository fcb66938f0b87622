// The device's side of variation.cpp, which must give the same bits. A thread takes 16 bytes.
import harness.timing.probes.scramble;
import kernels.common.element;
import kernels.common.grid;

static const int threads = 256;

struct KeySequence {
    uint key, counter, countedKeys, lastKey;
}

uint varyElement(uint word, uint donor, uint noise, uint place, uint elementBits, uint exponentMask, bool shrinks) {
    const uint exponent = exponentMask << place;
    const uint sign = 1u << (place + elementBits - 1);
    const uint low = ((exponentMask & (0u - exponentMask)) / 8 - 1) << place;
    if ((word & exponent) == 0) return word;
    word = shrinks ? word - (noise & low) : (word & ~low) | (noise & low);
    return (donor & exponent) == 0 ? word : (word & ~sign) | (donor & sign);
}

[shader("compute")] [numthreads(1, 1, 1)]
void nextKey(uniform KeySequence* keys) {
    if (keys->countedKeys == 0) {
        keys->key = keys->lastKey;
        return;
    }
    keys->countedKeys -= 1;
    keys->counter += 1;
    keys->key = scrambled(keys->counter);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void vary(uniform uint4* original, uniform uint4* varied, uniform KeySequence* keys, uniform int64_t bytes,
          uniform uint elementBits, uniform uint exponentMask, uniform uint farthestDonor, uint3 group : SV_GroupID,
          uint thread : SV_GroupIndex) {
    const int64_t at = foldedWorkgroup(group) * threads + thread;
    const int64_t vectors = (bytes + 15) >> 4;
    if (at >= vectors) return;
    const uint key = keys->key;
    const int64_t donor = at + (farthestDonor == 0 ? 0 : 1 + key % max(farthestDonor, 1u));
    const bool shrinks = farthestDonor == 0;
    uint4 words = loadBits(original + (exponentMask == 0 ? int64_t(scrambled(key + uint(at))) % vectors : at));
    const uint4 donors = loadBits(original + (donor < vectors ? donor : donor - vectors));
    [ForceUnroll] for (int i = 0; i < 4; ++i) {
        const uint noise = scrambled(key + 4 * uint(at) + i);
        words[i] = varyElement(words[i], donors[i], noise, 0, elementBits, exponentMask, shrinks);
        if (elementBits == 16) words[i] = varyElement(words[i], donors[i], noise, 16, 16, exponentMask, shrinks);
    }
    const int64_t room = bytes - 16 * at;
    if (room >= 16) {
        storeBits(varied + at, words);
        return;
    }
    [ForceUnroll] for (int i = 0; i < 8; ++i) {
        if (2 * i < room) ((uint16_t*)(varied + at))[i] = uint16_t(words[i / 2] >> (i % 2 * 16));
    }
}

/// The store never happens, for no input holds this NaN, but it keeps the load alive.
[shader("compute")] [numthreads(threads, 1, 1)]
void prefetch(uniform uint4* tensor, uniform KeySequence* keys, uniform int64_t vectors, uint3 group : SV_GroupID,
              uint thread : SV_GroupIndex) {
    static const int readers = 4;
    const int64_t at = foldedWorkgroup(group) / readers * threads + thread;
    if (at >= vectors) return;
    const uint4 bits = loadBits(tensor + at);
    if ((bits.x & bits.y & bits.z & bits.w) == ~0u) keys->key = 0;
}
