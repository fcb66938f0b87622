#include <algorithm>
#include <bit>
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "harness/backends/vulkan/discovery.hpp"
#include "harness/core/format.hpp"
#include "harness/core/programs.hpp"

namespace nnbench {
namespace {

/// The last launch of a wgrad adds its sums to zero and rounds them, if they have one part.
std::vector<BFloat16> round_on(Backend& backend, std::span<const float> values) {
    const Index count = std::ssize(values);
    const auto sums = backend.allocate(4 * count);
    const auto results = backend.allocate(2 * count);
    sums->write(0, std::as_bytes(values));
    Launch launch{.program = slang_program("kernels/conv/vulkan/add_parts", DType::bf16),
                  .arguments = {BufferRef{"sums"}, BufferRef{"results"}, count, count, 1U, 1U},
                  .grid = folded_grid(ceil_div(count, 128), backend.info())};
    launch.arguments.insert(launch.arguments.end(), 8, 0U);
    const auto executable =
        backend.prepare(std::array<Step, 1>{launch},
                        {{"sums", {sums.get(), 0, 4 * count}}, {"results", {results.get(), 0, 2 * count}}});
    backend.run(std::array{executable.get()});
    std::vector<BFloat16> rounded(count);
    results->read(0, std::as_writable_bytes(std::span(rounded)));
    return rounded;
}

bool is_rounded_rightly(float value, BFloat16 rounded) {
    if (std::isnan(value)) return std::isnan(widen(rounded));
    if (std::abs(value) < 0x1p-117F) {
        const float step = std::max(std::abs(value) * 0x1p-7F, 0x1p-126F);
        return std::abs(widen(rounded) - value) < step;
    }
    return rounded.bits == BFloat16(value).bits;
}

TEST_CASE("the built-in shaders round to the nearest bf16, ties to even, and keep NaNs and infinities") {
    std::vector<float> values;
    for (std::uint32_t upper = 0; upper <= 0xffff; ++upper) {
        for (const std::uint32_t lower : {0U, 1U, 0x7fffU, 0x8000U, 0x8001U, 0xffffU})
            values.push_back(std::bit_cast<float>(upper << 16 | lower));
    }
    const Discovery discovery = discover_vulkan();
    REQUIRE_FALSE(discovery.adapters.empty());
    for (const Adapter& adapter : discovery.adapters) {
        const std::vector<BFloat16> rounded = round_on(*adapter.open(), values);
        const auto wrong = std::ranges::mismatch(values, rounded, is_rounded_rightly);
        if (wrong.in1 != values.end())
            FAIL(adapter.info.name << " rounds " << std::hexfloat << *wrong.in1 << " to "
                                   << widen(*wrong.in2));
    }
}

}  // namespace
}  // namespace nnbench
