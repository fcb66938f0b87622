#include "harness/core/host_array.hpp"

#include <cstring>
#include <list>
#include <span>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <sys/resource.h>

#include "harness/core/random.hpp"

namespace nnbench {
namespace {

constexpr Index mebibyte = Index{1} << 20;

std::span<char> filled_block(Index bytes, char mark) {
    const std::span block(static_cast<char*>(allocate_host_bytes(bytes)), bytes);
    std::memset(block.data(), mark, block.size());
    return block;
}

TEST_CASE("host arrays never overlap, however their memory is reused") {
    keep_freed_host_arrays();
    Random random(Noise(1));
    std::list<std::pair<std::span<char>, char>> live;
    for (char mark = 1; mark <= 100; ++mark) {
        live.emplace_back(filled_block(random.integer(mebibyte, 14 * mebibyte), mark), mark);
        while (std::ssize(live) > (mark < 100 ? random.integer(1, 8) : 0)) {
            const auto freed = std::next(live.begin(), random.integer(0, std::ssize(live) - 1));
            const auto [block, own_mark] = *freed;
            REQUIRE(block.front() == own_mark);
            REQUIRE(std::memcmp(block.data(), block.data() + 1, block.size() - 1) == 0);
            free_host_bytes(block.data(), block.size());
            live.erase(freed);
        }
    }
}

TEST_CASE("arrays of another size, on another thread, take freed memory with no new page fault") {
    keep_freed_host_arrays();
    const auto faults_to_fill = [](const std::vector<Index>& sizes) {
        rusage usage{};
        std::jthread([&] {
            std::vector<std::span<char>> blocks;
            blocks.reserve(sizes.size());
            for (const Index size : sizes) blocks.push_back(filled_block(size, 1));
            for (const auto block : blocks) free_host_bytes(block.data(), block.size());
            getrusage(RUSAGE_THREAD, &usage);
        }).join();
        return usage.ru_minflt;
    };
    const auto at_first = faults_to_fill({400 * mebibyte});
    CHECK(faults_to_fill({100 * mebibyte, 280 * mebibyte}) < at_first / 4);
    CHECK(faults_to_fill({390 * mebibyte}) < at_first / 4);
}

}  // namespace
}  // namespace nnbench
