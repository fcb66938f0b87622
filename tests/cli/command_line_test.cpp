
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/io/npy.hpp"
#include "reports/results_json.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

test::Outcome on_lavapipe(const test::Scratch& folder, Words words) {
    words.insert(words.end(), {"--device", "llvmpipe"});
    return test::run_nnbench(folder, words, {{"NNBENCH_VALIDATE", "1"}});
}

TEST_CASE("a timed run checks, times and reports what list announced") {
    const test::Scratch folder;
    const Words request{"--case", "adam count=4099|5", "--dtype", "f16", "--seed", "7"};
    const auto run = on_lavapipe(folder, request);
    REQUIRE(run.status == 0);
    CHECK_THAT(run.out, ContainsSubstring("is a CPU"));
    CHECK_THAT(run.err, ContainsSubstring("[2/2] adam/") && !ContainsSubstring("validation"));
    for (const char* name : {"results.csv", "benchmark.json"})
        CHECK_THAT(folder.read(std::string("nnbench-results/") + name), ContainsSubstring("adam/count5/f16"));

    const ResultSet set = load_results(folder.path() / "nnbench-results");
    CHECK(set.complete);
    CHECK(set.seed == 7);
    CHECK(set.devices.at(0).limits.at("vulkan").copy_gbps > 0);
    std::string ids;
    for (const Result& result : set.results) {
        if (result.verdict == Verdict::unsupported) continue;
        CHECK(result.timing->samples_us.size() >= 3);
        CHECK(result.checks.back() == "timed-output");
        ids += result.id() + "\n";
    }
    Words list = request;
    list.insert(list.begin(), "list");
    CHECK(on_lavapipe(folder, list).out == ids);
}

TEST_CASE("optimizer settings at the ends of their ranges raise no false alarm") {
    const test::Scratch folder;
    const auto run = on_lavapipe(
        folder, {"--verify-only", "--case", "sgd count=777 lr=1 decay=10", "--case",
                 "lion count=777 lr=10 decay=1", "--case", "sgd count=777 lr=1e-40 grad_scale=1e6", "--case",
                 "adam count=777 lr=0|1 grad_scale=1e6 beta1=0.99999 beta2=0 eps=1e-30"});
    INFO(run.out);
    CHECK(run.status == 0);
}

TEST_CASE("a glob that selects nothing beside one that does is named") {
    const test::Scratch folder;
    const auto run = on_lavapipe(folder, {"list", "--filter", "sgd*", "adma*"});
    CHECK(run.status == 0);
    CHECK(run.err == "nnbench: --filter \"adma*\" selects nothing\n");
}

TEST_CASE("a bad request exits 2 with its cause, and writes nothing") {
    const test::Scratch folder;
    folder.write("shapes.csv", "op,count\nsgd,5\nsgd,five\n");
    folder.write("huge.csv", "op,count\nsgd,5\nsgd,1e13\n");
    const std::vector<std::pair<Words, std::string>> requests{
        {{"--case", "conv4d n=1"}, "unknown operation 'conv4d'"},
        {{"--case", "sgd count=5 momentum=1"}, "momentum"},
        {{"--case", "conv2d n=1 c=6 k=4 size=8 filter=3 groups=4"}, "groups"},
        {{"--case", "conv2d n=1 c=1 k=1 size=2 filter=3"}, "filter"},
        {{"--case", "layernorm-swish rows=1e12 cols=1e12"}, "overflow"},
        {{"--cases", "shapes.csv"}, "shapes.csv:3"},
        {{"--cases", "huge.csv"}, "huge.csv:3: sgd/count10000000000000/f16 does not fit"},
        {{"--cases", "absent.csv"}, "absent.csv"},
        {{"--case", "sgd", "count=5"}, "put a whole case in quotes"},
        {{"--filter", "nothing*"}, "nothing matches"},
        {{"--exclude", "*"}, "nothing matches"},
        {{"--exclude", "*/x", "shapes.csv"}, "'shapes.csv' is a file"},
        {{"--suite", "huge"}, "huge"},
        {{"--dtype", "fp8"}, "fp8"},
        {{"--timeout", "nan"}, "--timeout"},
        {{"--timeout", "0,5"}, "'0,5' has a separator"},
        {{"--baseline", "absent", "--threshold", "2,5"}, "'2,5' has a separator"},
        {{"--threshold", "9", "compare", "a", "b"}, "compare must be the first argument"},
        {{"--seed", "-1"}, "--seed"},
        {{"--shard", "3/2"}, "3"},
        {{"--baseline", "absent"}, "absent"},
        {{"--baseline", ""}, "--baseline: the value is empty"},
        {{"--out", ""}, "--out: the value is empty"},
        {{"list", "--inputs", ""}, "--inputs: the value is empty"},
        {{"--case", "sgd count=5", "--inputs", "absent"}, "absent/w.npy"},
        {{"--case", "sgd count=5", "--out", "shapes.csv/results"}, "shapes.csv/results"},
        {{"--frobnicate"}, "--frobnicate"}};
    for (const auto& [words, cause] : requests) {
        const auto run = on_lavapipe(folder, words);
        CHECK(run.status == 2);
        CHECK_THAT(run.err, ContainsSubstring(cause));
    }
    CHECK(test::run_nnbench(folder, {"--device", "abacus"}).status == 2);
    CHECK_FALSE(std::filesystem::exists(folder.path() / "nnbench-results"));
}

TEST_CASE("report --complete wants every shard of one list of cases") {
    const test::Scratch folder;
    const auto run_shard = [&](const char* counts, const char* shard, const char* out) {
        REQUIRE(
            on_lavapipe(folder, {"--case", counts, "--shard", shard, "--verify-only", "--out", out}).status ==
            0);
    };
    run_shard("sgd count=5", "1/2", "first");
    run_shard("sgd count=5", "2/2", "second");
    run_shard("sgd count=6", "2/2", "stale");
    CHECK(test::run_nnbench(folder, {"report", "first", "second", "--complete"}).status == 0);
    CHECK(test::run_nnbench(folder, {"report", "first", "--no-complete"}).status == 0);
    CHECK(test::run_nnbench(folder, {"report", "first", "--complete"}).status == 2);
    const auto mixed = test::run_nnbench(folder, {"report", "first", "stale", "--complete"});
    CHECK(mixed.status == 2);
    CHECK_THAT(mixed.err, ContainsSubstring("2 different splits"));
    CHECK_THAT(test::run_nnbench(folder, {"compare", "first", "first", "--out", "first"}).err,
               ContainsSubstring("would overwrite its baseline"));
}

TEST_CASE("with no device, the reasons are given") {
    const test::Scratch folder;
    const std::map<std::string, std::string> none{
        {"VK_DRIVER_FILES", "/dev/null"}, {"CUDA_VISIBLE_DEVICES", "-1"}, {"HIP_VISIBLE_DEVICES", "-1"}};
    const auto run = test::run_nnbench(folder, {}, none);
    CHECK(run.status == 2);
    CHECK_THAT(run.err,
               ContainsSubstring("no device") && ContainsSubstring("Vulkan") && ContainsSubstring("HIP"));
    CHECK_THAT(test::run_nnbench(folder, {"devices"}, none).out, ContainsSubstring("HIP"));
}

TEST_CASE("a run that checked nothing does not exit 0") {
    const test::Scratch folder;
    const auto run = on_lavapipe(
        folder, {"--case", "conv2d n=1 c=1 k=1 size=8 filter=5", "--filter", "*winograd*", "--verify-only"});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("nothing ran"));
}

TEST_CASE("help and version exit 0") {
    const test::Scratch folder;
    const auto help = test::run_nnbench(folder, {"--help"});
    CHECK(help.status == 0);
    CHECK_THAT(help.out, ContainsSubstring("Examples:\n  nnbench --filter") &&
                             ContainsSubstring("rows cols eps=1e-06"));
    CHECK_THAT(test::run_nnbench(folder, {"--version"}).out, Catch::Matchers::StartsWith("nnbench 0."));
}

TEST_CASE("a dump follows the seed, and can be read back as inputs") {
    const test::Scratch folder;
    const std::string specification = "sgd name=mine count=9 lr=0.5 dtype=f32";
    const auto dump = [&](const std::string& into, Words words) {
        words.insert(words.end(), {"--case", specification, "--verify-only", "--dump", into});
        REQUIRE(on_lavapipe(folder, words).status == 0);
        return std::filesystem::directory_iterator(folder.path() / into / "sgd/mine/f32")->path();
    };
    const TensorSpec spec{"w", Role::state, DType::f32, {9}};
    const auto first = dump("first", {});
    const auto value = [&](const std::filesystem::path& file) { return read_npy(file, spec)[8]; };
    CHECK(std::abs(value(first / "w.out.npy") - (value(first / "w.npy") - 0.5 * value(first / "g.npy"))) <
          1e-6);
    CHECK(std::abs(value(first / "w.out.npy") - value(first / "w.ref.npy")) < 1e-6);
    CHECK(value(dump("same", {}) / "w.npy") == value(first / "w.npy"));
    CHECK(value(dump("other", {"--seed", "1"}) / "w.npy") != value(first / "w.npy"));
    CHECK(value(dump("given", {"--seed", "1", "--inputs", first}) / "w.npy") == value(first / "w.npy"));
}

}  // namespace
}  // namespace nnbench
