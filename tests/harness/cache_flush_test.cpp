#include <catch2/catch_test_macros.hpp>

#include "harness/timing/probes/probes.hpp"

namespace nnbench {
namespace {

TEST_CASE("the flush is four times the last cache, also where the API does not tell its size") {
    constexpr Index mebibyte = Index{1} << 20;
    constexpr Index gibibyte = Index{1} << 30;
    const DeviceInfo mi300x{.api = Api::hip, .memory_bytes = 192 * gibibyte};
    const DeviceInfo rx6800{.api = Api::vulkan, .memory_bytes = 16 * gibibyte};
    const DeviceInfo h100{.api = Api::hip, .cache_bytes = 50 * mebibyte, .memory_bytes = 80 * gibibyte};
    CHECK(flush_bytes(mi300x) == 4 * (256 * mebibyte));
    CHECK(flush_bytes(rx6800) == 4 * (128 * mebibyte));
    CHECK(flush_bytes(h100) == 256 * mebibyte);
}

}  // namespace
}  // namespace nnbench
