#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

/// Random values as a function of an index, so that data is the same on any number of threads.
class Noise {
public:
    constexpr explicit Noise(std::uint64_t seed) : key_(mix(seed)) {}

    /// An independent stream for another tensor or purpose.
    [[nodiscard]] constexpr Noise stream(std::string_view label) const {
        std::uint64_t key = key_;
        for (const char letter : label) key = mix(key + static_cast<unsigned char>(letter));
        return Noise(key);
    }

    [[nodiscard]] constexpr std::uint64_t bits(Index index) const {
        return mix(key_ + static_cast<std::uint64_t>(index) * 0x9e3779b97f4a7c15U);
    }

    [[nodiscard]] constexpr double uniform(Index index, double low, double high) const {
        return low + (high - low) * static_cast<double>(static_cast<Index>(bits(index) >> 11)) * 0x1p-53;
    }

    /// From `low` to `high`, both included.
    [[nodiscard]] constexpr Index integer(Index index, Index low, Index high) const {
        return low + static_cast<Index>((static_cast<__uint128_t>(bits(index)) * (high - low + 1)) >> 64);
    }

    /// The same as `integer(index, 0, count - 1)`, in a form that can be vectorised.
    [[nodiscard]] constexpr Index below(Index index, std::uint32_t count) const {
        const std::uint64_t word = bits(index);
        return static_cast<Index>(((word >> 32) * count + ((word & 0xffffffff) * count >> 32)) >> 32);
    }

    /// Bell-shaped, with mean 0 and deviation 1, within ±3.5: the sum of four uniform values.
    [[nodiscard]] constexpr double bell(Index index) const {
        const std::uint64_t word = bits(index);
        const auto sum = (word & 0xffff) + (word >> 16 & 0xffff) + (word >> 32 & 0xffff) + (word >> 48);
        return (static_cast<double>(static_cast<Index>(sum)) - 2 * 65535.0) * (1.7320508075688772 / 65536);
    }

private:
    /// The SplitMix64 finaliser.
    static constexpr std::uint64_t mix(std::uint64_t value) {
        value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
        value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
        return value ^ (value >> 31);
    }

    std::uint64_t key_;
};

/// Draws one value after another. Unlike <random>'s distributions it is the same with every compiler.
class Random {
public:
    explicit Random(Noise noise) : noise_(noise) {}

    Index integer(Index low, Index high) { return noise_.integer(drawn_++, low, high); }
    double uniform(double low, double high) { return noise_.uniform(drawn_++, low, high); }
    bool chance(double probability) { return uniform(0, 1) < probability; }

    template <typename Value>
    Value pick(std::initializer_list<Value> choices) {
        return choices.begin()[integer(0, static_cast<Index>(choices.size()) - 1)];
    }

    /// A size up to `limit`, most often 1, a power of two, or next to one: where tails and tiles break.
    Index edgy_size(Index limit) {
        Index power = 1;
        while (power * 2 <= limit && chance(0.8)) power *= 2;
        const Index size = chance(0.3) ? integer(1, limit) : power + pick<Index>({-1, 0, 0, 1});
        return size < 1 || size > limit ? power : size;
    }

private:
    Noise noise_;
    Index drawn_ = 0;
};

}  // namespace nnbench
