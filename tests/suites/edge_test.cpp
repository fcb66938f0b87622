#include <algorithm>
#include <bit>
#include <iterator>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/suites/edge/fitting.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/selection.hpp"
#include "harness/user/expression.hpp"
#include "harness/user/manifest.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

DeviceInfo roomy_gpu() {
    return {.api = Api::hip,
            .compute_units = 100,
            .subgroup_size = 32,
            .max_workgroup_size = 1024,
            .max_workgroup_shape = {1024, 1024, 64},
            .max_grid = {65'535, 65'535, 65'535},
            .memory_bytes = Index{1} << 40,
            .max_buffer_bytes = Index{1} << 40};
}

/// HIP source is not compiled until it runs.
Kernel manifest_kernel(const std::string& operation, const std::string& when, const std::string& grid = "1") {
    // The source is read when a case is first planned.
    static const Scratch folder;
    folder.write("mine.hip", "__global__ void run() {}");
    return load_manifest(folder.write("mine.toml", fmt::format(R"(name = "mine"
op = "{}"
source = "mine.hip"
dtypes = ["f16", "f32"]
accumulate = "f32"
deterministic = true
when = "{}"
[[launch]]
entry = "run"
buffers = ["x"]
workgroup = [64]
grid = ["{}"]
)",
                                                               operation, when, grid)),
                         registry())
        .front();
}

FittedCases fit(const Kernel& kernel, std::uint64_t seed = 0) {
    const EdgeSuite suite(registry().operation(kernel.operations.front()), registry(), Resolution::fine,
                          seed);
    return fit_edge_suite(suite, kernel, roomy_gpu());
}

bool some_case_has(const FittedCases& fitted, const std::string& expression) {
    return std::ranges::any_of(fitted.cases, [&](const Case& problem) {
        return Scope(problem.values, problem.id()).real({expression}) != 0;
    });
}

void check_reaches(const Kernel& kernel, const std::vector<std::string>& triggers) {
    const FittedCases fitted = fit(kernel);
    CHECK(std::ranges::all_of(fitted.cases,
                              [&](const Case& each) { return kernel.plan(each, roomy_gpu()).has_value(); }));
    for (const std::string& trigger : triggers) {
        CAPTURE(trigger);
        CHECK(some_case_has(fitted, trigger));
    }
}

std::vector<std::string> ids_of(const FittedCases& fitted) {
    std::vector<std::string> ids;
    ids.reserve(fitted.cases.size());
    for (const Case& problem : fitted.cases) ids.push_back(problem.id());
    return ids;
}

TEST_CASE("every edge case has the hazard that it states") {
    std::size_t points = 0;
    for (const auto& operation : registry().operations) {
        const EdgeSuite suite(*operation, registry(), Resolution::coarse, 0);
        for (const EdgeRow& row : suite.rows()) {
            for (const Point& point : row.points) {
                CAPTURE(operation->name(), row.name);
                CHECK(has_hazard(point, row.hazard, suite.space()));
                CHECK(suite.case_at(point).transform(
                          [&](const Case& each) { return suite.point_of(each); }) == point);
                ++points;
            }
        }
    }
    CHECK(points == select_cases({.suites = {"edge"}}, registry()).cases.size());
}

TEST_CASE("a hazard with a mistake is refused") {
    const ShapeSpace& space = *registry().operation("layernorm-swish").shape_space();
    CHECK_THROWS_WITH(parse_hazard("colums > 4", space), ContainsSubstring("colums"));
    CHECK_THROWS_WITH(parse_hazard("cols % 4 == 1", space), ContainsSubstring("not a condition"));
    CHECK_THROWS_WITH(parse_hazard("cols => 4", space), ContainsSubstring("=>"));
    CHECK_THROWS_AS(parse_hazard("", space), RequestError);
}

TEST_CASE("a refused row gives way to the nearest shape with its hazard") {
    const FittedCases fitted = fit(manifest_kernel("layernorm-swish", "cols % 4 == 0"));
    const auto ids = ids_of(fitted);
    for (const char* id :
         {"layernorm-swish/width-33@rows10-cols36/f16", "layernorm-swish/width-33@rows10-cols36/f32",
          "layernorm-swish/many-rows@rows65539-cols4/f32",
          "layernorm-swish/unaligned-1023@rows10-cols1020/f16"}) {
        CAPTURE(id);
        CHECK(std::ranges::contains(ids, id));
    }
    const std::string untried = fmt::to_string(fmt::join(fitted.untried, "\n"));
    CHECK_THAT(untried, ContainsSubstring("(one-column)") && ContainsSubstring("cols of 1, 2, 3, 5 to 7\n") &&
                            !ContainsSubstring("many-rows"));
}

TEST_CASE("keys meet, and get large, for a kernel that takes everything") {
    check_reaches(
        manifest_kernel("conv2d", "1"),
        {"c / groups == 16 && k / groups < 16 && groups > 1", "k > 65536 && filter_h * filter_w > 1",
         "pad_w > 6 && stride_w == 1 && dilation_w == 1 && out_w > 6", "filter_h > 40 && stride_h > 1",
         "c / groups == 128 && k / groups == 2", "n > 65536 && bias"});
    check_reaches(manifest_kernel("mlp-infer", "1"),
                  {"outputs == 1 && last == 3 && batch > 1", "hidden > 16 && weights", "batch > 2^22"});
    check_reaches(manifest_kernel("groupnorm-swish", "1"),
                  {"spatial > 65536 && c > groups", "n * groups > 2^22", "c / groups == 16 && spatial == 1"});
}

TEST_CASE("a CPU's smaller budget still lets every large key meet others") {
    DeviceInfo cpu = roomy_gpu();
    cpu.is_cpu = true;
    const EdgeSuite suite(registry().operation("conv2d"), registry(), Resolution::fine, GENERATE(0, 1, 2));
    const FittedCases fitted = fit_edge_suite(suite, manifest_kernel("conv2d", "1"), cpu);
    for (const char* large : {"n", "groups", "k / groups", "out_h", "out_w"}) {
        for (const char* other : {"filter_h * filter_w > 1", "bias", "pad_w > 0", "stride_h > 1"}) {
            CAPTURE(large, other);
            CHECK(some_case_has(fitted, fmt::format("{} > 65536 && {}", large, other)));
        }
    }
    CHECK(some_case_has(fitted, "c / groups == 16 && k / groups < 16 && groups > 1"));
    CHECK(some_case_has(fitted, "pad_w > 6 && stride_w == 1 && dilation_w == 1 && out_w > 6"));
}

TEST_CASE("hazards and pairs follow a manifest's when") {
    check_reaches(
        manifest_kernel(
            "conv2d",
            "c % 16 == 0 && k % 16 == 0 && filter_h == 3 && filter_w == 3 && stride_h == 1 && stride_w == 1 "
            "&& "
            "dilation_h == 1 && dilation_w == 1 && groups == 1 && layout_last && pad_h == 1 && pad_w == 1"),
        {"n > 65536", "out_h > 65536", "k > 65536", "c == 32 && k > 128 && k % 128 != 0",
         "out_w == 1 && bias"});
    check_reaches(
        manifest_kernel("conv2d",
                        "c == groups && k == c && c % 8 == 0 && filter_h == filter_w && filter_w % 2 == 1 && "
                        "pad_w == (filter_w - 1) / 2 && pad_h == pad_w && in_h == in_w && out_w % 4 == 0"),
        {"filter_w > 16", "groups > 65536", "stride_w == 2 && filter_w == 5", "n > 65536"});
    check_reaches(manifest_kernel("conv3d",
                                  "c == 5 && k == 48 && filter_d == 2 && filter_w == 11 && stride_w == 6 && "
                                  "n * out_d * out_h * out_w % 64 == 0"),
                  {"out_d > 8 && bias", "pad_w > 6", "n == 3"});
    check_reaches(
        manifest_kernel("layernorm-swish", "cols >= 256 && 2^rint(log2(cols)) == cols && rows % 8 == 0"),
        {"rows > 65536", "cols > 65536", "cols == 512 && eps == 0.01"});
    check_reaches(manifest_kernel("layernorm-swish", "(cols == 5120 || cols == 1152) && eps == 2e-5"),
                  {"cols == 5120 && rows == 1", "cols == 1152 && rows > 255"});
    const Kernel network =
        manifest_kernel("mlp-train",
                        "width == 64 && inputs == width && outputs <= 16 && hidden >= 1 && "
                        "batch % 128 == 0 && activation == 1 && !bias");
    check_reaches(network, {"outputs == 1 && last == 3", "outputs == 16", "hidden > 8", "batch > 65536"});
    // Deep networks are dear, so the budget leaves each seed only some of their pairs.
    CHECK(std::ranges::any_of(std::array{0, 1, 2, 3}, [&](int seed) {
        return some_case_has(fit(network, seed), "outputs == 16 && hidden > 8");
    }));
}

TEST_CASE("hazards and pairs follow a kernel that only says yes or no") {
    const auto plan = [](const Case& problem, const DeviceInfo&) -> Planned {
        const auto size = [&](const char* key) { return problem.size(key); };
        const bool takes = problem.dtype == DType::f16 && size("c") % 8 == 0 && size("k") == 2 * size("c") &&
                           size("groups") == 1 && size("filter_h") == size("filter_w") &&
                           size("out_w") % 8 == 0 &&
                           std::has_single_bit(static_cast<std::uint64_t>(size("n")));
        if (!takes) return unsupported("no");
        return Plan{};
    };
    check_reaches({.operations = {"conv2d"}, .plan = plan},
                  {"n > 65536", "filter_w > 16", "c == 64 && pad_h == 2"});
}

TEST_CASE("a shape that a manifest or the device cannot launch is untried, and no error") {
    const FittedCases limited = fit(manifest_kernel("layernorm-swish", "1", "rows"));
    CHECK_FALSE(some_case_has(limited, "rows > 65535"));
    CHECK(std::ranges::contains(limited.untried, "rows > 65536 (many-rows)"));
    CHECK(some_case_has(fit(manifest_kernel("layernorm-swish", "1", "cols > 20000 ? 0.5 : 1")),
                        "cols == 8192"));
    CHECK_THROWS_WITH(fit(manifest_kernel("layernorm-swish", "cols == 200", "0.5")),
                      ContainsSubstring("whole number"));
    CHECK(fit(manifest_kernel("layernorm-swish", "cols < 0")).cases.empty());
}

TEST_CASE("a size that a kernel limits gets the last value that it takes") {
    check_reaches(manifest_kernel("layernorm-swish", "cols % 4 == 0 && 3 * cols < 2^16"), {"cols == 21844"});
}

TEST_CASE("a variant that only large shapes use gets a ragged case") {
    const auto plan = [](const Case& problem, const DeviceInfo&) -> Planned {
        const bool fills_device = problem.size("rows") >= 3000 && problem.size("cols") >= 700;
        return Plan{.variants = {fills_device ? "large tiles" : "small tiles"}};
    };
    const FittedCases fitted = fit({.operations = {"layernorm-swish"}, .plan = plan});
    CHECK(some_case_has(fitted,
                        "rows >= 3000 && rows < 6000 && rows % 32 != 0 && cols >= 700 && cols % 32 != 0"));
}

TEST_CASE("one seed gives one list of cases, and another seed another") {
    const Kernel kernel = manifest_kernel("groupnorm-swish", "c % 8 == 0");
    const auto ids = ids_of(fit(kernel, 5));
    CHECK(std::set(ids.begin(), ids.end()).size() == ids.size());
    CHECK(ids == ids_of(fit(kernel, 5)));
    CHECK(ids != ids_of(fit(kernel, 6)));
}

TEST_CASE("a filter rules out a search only if it could select none of its cases") {
    const std::string id = fmt::format("conv2d/{}@{}/f16/last", Filter::any_word, Filter::any_text);
    for (const char* glob :
         {"*", "conv?d/*/f16/*", "*/hip.*", "*pairs@*", "conv2d/grid-n@n65537-c4/f16/last", "[a-z]*"})
        CHECK(Filter{.include = {glob}}.may_select(id, "hip.wgmma"));
    for (const char* glob : {"*/user.*", "conv3d/*", "conv2d/stem/*/hip.wgmma", "*/f32/*", "*/cudnn"})
        CHECK_FALSE(Filter{.include = {glob}}.may_select(id, "hip.wgmma"));
}

std::multiset<std::string> listed(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"list", "--suite", "edge", "--device", "llvmpipe"});
    const Outcome outcome = run_nnbench(Scratch(), arguments);
    REQUIRE(outcome.status == 0);
    std::istringstream lines(outcome.out);
    return {std::istream_iterator<std::string>(lines), {}};
}

TEST_CASE("filters, dtypes and shards pick from the same fitted cases") {
    const auto all = listed({"--filter", "layernorm-swish/*"});
    const auto fitted = std::ranges::find_if(all, [](const std::string& id) { return id.contains('@'); });
    REQUIRE(fitted != all.end());
    CHECK(listed({"--filter", *fitted}) == std::multiset{*fitted});

    auto shards = listed({"--filter", "layernorm-swish/*", "--shard", "1/2"});
    shards.merge(listed({"--filter", "layernorm-swish/*", "--shard", "2/2"}));
    CHECK(shards == all);
    auto dtypes = listed({"--filter", "layernorm-swish/*", "--dtype", "f16"});
    dtypes.merge(listed({"--filter", "layernorm-swish/*", "--dtype", "f32"}));
    CHECK(dtypes == all);
}

}  // namespace
}  // namespace nnbench::test
