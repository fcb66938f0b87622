// What the planner of hip.wgmma chooses for an H100, by class of layer.

#include <algorithm>

#include <catch2/catch_test_macros.hpp>

#include "kernels/conv/hip/plans.hpp"

namespace nnbench::conv_hip {
namespace {

ConvShape square(Index channels, Index filters, Index size, Index filter, Index stride, Layout layout) {
    const Index pad = filter / 2;
    const ConvAxis axis{.in = size,
                        .out = (size + 2 * pad - filter) / stride + 1,
                        .filter = filter,
                        .stride = stride,
                        .pad = pad,
                        .pad_end = pad};
    return {.n = 32, .c = channels, .k = filters, .layout = layout, .axes = {ConvAxis{}, axis, axis}};
}

std::vector<Launch> launches_for(const ConvShape& shape) {
    const DeviceInfo h100{.api = Api::hip,
                          .compute_units = 132,
                          .max_grid = {1 << 30, 65535, 65535},
                          .shared_memory_bytes = 227 << 10,
                          .features = {std::string(feature::wgmma), std::string(feature::tensor_maps)}};
    const Plan plan = plan_wgmma({.shape = shape, .dtype = DType::f16}, h100, 0).value();
    std::vector<Launch> launches;
    launches.reserve(plan.steps.size());
    for (const Step& step : plan.steps) launches.push_back(std::get<Launch>(step));
    return launches;
}

TEST_CASE("stems and unaligned pointwise layers take one launch") {
    CHECK(launches_for(square(3, 64, 224, 7, 2, Layout::last)).size() == 1);
    CHECK(launches_for(square(3, 32, 224, 3, 2, Layout::first)).size() == 1);
    CHECK(launches_for(square(54, 24, 56, 1, 1, Layout::last)).size() == 1);
    CHECK(launches_for(square(116, 116, 14, 1, 1, Layout::last)).size() == 1);
}

TEST_CASE("a large input with channels first is not copied") {
    for (const Launch& launch : launches_for(square(64, 64, 112, 3, 1, Layout::first))) {
        const auto* source = std::get_if<BufferRef>(&launch.arguments.front());
        CHECK_FALSE((launch.program.entry == "pack" && source->name == "x"));
    }
}

TEST_CASE("a strided layer of few channels reads each input once, and one of many does not pay for that") {
    CHECK(launches_for(square(32, 64, 160, 3, 2, Layout::last)).back().program.defines.at("HALO") == "1");
    CHECK(launches_for(square(512, 512, 14, 3, 2, Layout::last)).back().program.defines.at("HALO") == "0");
}

TEST_CASE("narrow groups of a large layer share whole cache lines") {
    ConvShape shape = square(512, 512, 56, 3, 2, Layout::last);
    for (const auto& [groups, joined] : {std::pair(32, "4"), std::pair(16, "2"), std::pair(8, "1")}) {
        shape.groups = groups;
        CHECK(launches_for(shape).back().program.defines.at("JOINED") == joined);
    }
}

TEST_CASE("only a plan's later launches overlap the one before") {
    const std::vector<Launch> launches = launches_for(square(512, 512, 7, 3, 1, Layout::first));
    REQUIRE(launches.size() > 1);
    CHECK_FALSE(launches.front().overlaps_previous);
    CHECK(std::ranges::all_of(std::span(launches).subspan(1), &Launch::overlaps_previous));
}

}  // namespace
}  // namespace nnbench::conv_hip
