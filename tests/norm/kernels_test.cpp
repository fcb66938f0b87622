#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "faults/norm/faulty.hpp"
#include "tests/support/support.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench::test {
namespace {

DeviceInfo large_gpu(Api api) {
    DeviceInfo device{.api = api,
                      .compute_units = 132,
                      .subgroup_size = 32,
                      .max_workgroup_size = 1024,
                      .max_grid = {2'147'483'647, 65'535, 65'535},
                      .shared_memory_bytes = 48 << 10};
    if (api == Api::hip) device.features.emplace(feature::clusters);
    return device;
}

/// How many launches each tuned kernel that supports the case would make.
std::set<std::size_t> launch_counts(const Case& problem, Api api) {
    std::set<std::size_t> counts;
    for (const Kernel* kernel : registry().kernels_for(*problem.operation)) {
        if (kernel->api != api || kernel->name.ends_with("generic")) continue;
        if (const Planned plan = kernel->plan(problem, large_gpu(api))) counts.insert(plan->steps.size());
    }
    return counts;
}

TEST_CASE("a group that fits on chip takes one launch") {
    const Case problem = parse_case(GENERATE("layernorm-swish rows=2048 cols=32768 dtype=f16",
                                             "groupnorm-swish n=16 c=320 size=64x64 groups=32 dtype=f16",
                                             "groupnorm-swish n=2 c=960 size=24x24 groups=32 dtype=f16",
                                             "groupnorm-swish n=2 c=960 size=24x24 groups=32 layout=first"));
    CHECK(launch_counts(problem, GENERATE(Api::vulkan, Api::hip)).contains(1));
}

TEST_CASE("few large groups are split") {
    const std::string layout = GENERATE("first", "last");
    const Case problem = parse_case("groupnorm-swish n=1 c=128 size=8x480x720 groups=32 layout=" + layout);
    CHECK(launch_counts(problem, GENERATE(Api::vulkan, Api::hip)) == std::set<std::size_t>{3});
}

TEST_CASE("the faulty normalisation is right when no fault is planted") {
    const Kernel control{.name = "fault.none", .plan = std::bind_front(norm::plan_faulty, 0)};
    const Case problem = parse_case(GENERATE("layernorm-swish rows=5 cols=259 eps=0.01",
                                             "groupnorm-swish n=2 c=9 size=5x5 groups=3 dtype=f16",
                                             "groupnorm-swish n=2 c=9 size=5x5 groups=3 layout=first"));
    CHECK(verdict_of(control, problem) == Verdict::pass);
}

}  // namespace
}  // namespace nnbench::test
