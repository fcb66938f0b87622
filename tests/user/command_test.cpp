#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Only the user's kernel, untimed, with a cache that goes with the folder.
test::Outcome check_kernel(const test::Scratch& folder, std::vector<std::string> arguments,
                           std::map<std::string, std::string> environment = {}) {
    arguments.insert(arguments.end(),
                     {"--filter", "*/user.*", "--verify-only", "--shrink", "0", "--out", "out"});
    environment["NNBENCH_CACHE_DIR"] = folder.path() / "cache";
    return test::run_nnbench(folder, arguments, environment);
}

TEST_CASE("every operation's starter passes a slice of the edge suite") {
    const std::string operation(GENERATE(from_range(test::registry().operations))->name());
    const test::Scratch folder;
    const test::Outcome written = test::run_nnbench(folder, {"new", operation, "work/mine"});
    CAPTURE(operation, written.err);
    REQUIRE_THAT(written.out, ContainsSubstring("nnbench --kernel work/mine.toml"));

    const test::Outcome run =
        check_kernel(folder, {"--kernel", "work/mine.toml", "--suite", "edge", "--shard", "12/12"});
    CAPTURE(run.out, run.err);
    CHECK(run.status == 0);
    CHECK_THAT(folder.read("out/results.csv"),
               ContainsSubstring(",user.mine") && ContainsSubstring(",pass,"));
}

TEST_CASE("new overwrites nothing, and refuses what it cannot write") {
    const test::Scratch folder;
    folder.write("mine.toml", "precious");
    const std::vector<std::pair<std::vector<std::string>, std::string>> requests{
        {{"new", "sgd", "mine"}, "mine.toml already exists"},
        {{"new", "sgd"}, "NAME is required"},
        {{"new", "sdg", "other"}, "unknown operation"},
        {{"new", "sgd", "a\"b"}, "must be letters and digits"}};
    for (const auto& [arguments, cause] : requests) {
        const test::Outcome outcome = test::run_nnbench(folder, arguments);
        CHECK(outcome.status == 2);
        CHECK_THAT(outcome.err, ContainsSubstring(cause));
    }
    CHECK(folder.read("mine.toml") == "precious");
    CHECK_FALSE(exists(folder.path() / "mine.slang"));
}

TEST_CASE("a generic shader runs in two launches through a workspace") {
    const test::Scratch folder;
    const std::string source = R"(
        struct Rates { float2 lrAndDecay; float scale; }
        RWStructuredBuffer<float> updated;
        [vk::constant_id(0)] const int BLOCK = 1;
        [numthreads(BLOCK, 1, 1)]
        void compute<T : __BuiltinFloatingPointType>(uniform uint count, uniform T* w, uniform T* g,
                                                     uniform Rates rates, uint3 id : SV_DispatchThreadID) {
            if (id.x >= count) return;
            const float old = __realCast<float>(w[id.x]);
            const float step = rates.scale * __realCast<float>(g[id.x]) + rates.lrAndDecay.y * old;
            updated[id.x] = old - rates.lrAndDecay.x * step;
        }
        [numthreads(BLOCK, 1, 1)]
        void store<T : __BuiltinFloatingPointType>(RWStructuredBuffer<T> w, uniform int count,
                                                   uint3 id : SV_DispatchThreadID) {
            if (id.x < count) w[id.x] = __realCast<T>(updated[id.x]);
        })";
    folder.write("two.slang", source);
    folder.write("two.toml", R"toml(
        name = "two"
        op = "sgd"
        source = "two.slang"
        dtypes = ["f16"]
        workspace = "count * 4"
        tune = { BLOCK = [32, 64] }
        [[launch]]
        entry = "compute"
        specialize = ["T"]
        constants = ["BLOCK"]
        buffers = ["workspace", "w", "g"]
        scalars = ["count", "f32:lr", "f32:decay", "f32:grad_scale"]
        grid = ["ceil(count / BLOCK)"]
        [[launch]]
        entry = "store"
        specialize = ["T"]
        constants = ["BLOCK"]
        buffers = ["workspace", "w"]
        scalars = ["count"]
        grid = ["ceil(count / BLOCK)"])toml");
    const std::vector<std::string> arguments{"--kernel", "two.toml", "--case",
                                             "sgd count=1001 lr=0.1 decay=0.2"};
    const test::Outcome run = check_kernel(folder, arguments);
    CAPTURE(run.err);
    CHECK(run.status == 0);
    CHECK_THAT(run.out, ContainsSubstring("user.two.BLOCK=64") && ContainsSubstring("2 pass"));

    const test::Outcome no_compiler = check_kernel(folder, arguments, {{"NNBENCH_SLANGC", "nowhere"}});
    CHECK(no_compiler.status == 2);
    CHECK_THAT(no_compiler.err, ContainsSubstring("NNBENCH_SLANGC is nowhere"));

    folder.write("two.slang", source + "\nvoid broken() { missing(); }");
    const test::Outcome broken = check_kernel(folder, arguments);
    CHECK(broken.status == 2);
    CHECK_THAT(broken.err, ContainsSubstring("two.slang:18") && !ContainsSubstring("two.slang:4"));
}

}  // namespace
}  // namespace nnbench
