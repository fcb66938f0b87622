// What a user gets to follow a failure up: its cause, its tensors and a command.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <reproc++/run.hpp>

#include "harness/io/npy.hpp"
#include "reports/output.hpp"
#include "reports/results_json.hpp"
#include "tests/support/commands.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* followed_case = "sgd count=63 dtype=f32";

/// Runs an SGD in two launches of one workgroup. Each stages g in its own half of `cells`, and the second
/// runs `fault` on the new weight `next`.
Result run_with_fault(const test::Scratch& folder, const std::string& fault,
                      std::vector<std::string> words = {}) {
    folder.write("mine.slang", fmt::format(R"(
        groupshared float cells[128];
        [shader("compute")] [numthreads(64, 1, 1)]
        void main(uniform float* w, uniform float* g, uniform uint count, uniform float lr, uniform uint second,
                  uint i : SV_GroupIndex) {{
            cells[i + 64 * second] = g[min(i, count - 1)];
            GroupMemoryBarrierWithGroupSync();
            if (i >= count || (second == 0 && cells[(i + 1) % 64] != 1e30)) return;
            float next = w[i] - lr * cells[i + 64];
            {}
            w[i] = next;
        }})",
                                           fault));
    const auto launch = [](int second) {
        return fmt::format(R"(
            [[launch]]
            entry = "main"
            buffers = ["w", "g"]
            scalars = ["count", "f32:lr", "{}"]
            grid = [1, 1, 1])",
                           second);
    };
    const std::string manifest = folder.write("mine.toml", R"(
        name = "mine"
        op = "sgd"
        source = "mine.slang"
        dtypes = ["f32"]
        accumulate = "f32"
        deterministic = true)" + launch(0) + launch(1));
    words.insert(words.end(), {"--device", "llvmpipe", "--shrink", "0", "--case", followed_case, "--filter",
                               "*/user.*", "--kernel", manifest});
    // With one thread, every workgroup gets the same shared memory.
    const auto run = test::run_nnbench(folder, words, {{"LP_NUM_THREADS", "1"}});
    INFO(run.out << run.err);
    REQUIRE(run.status < 2);
    return load_results(folder.path() / "nnbench-results").results.at(0);
}

std::filesystem::path dumped_file(const test::Scratch& folder, const Result& result,
                                  const std::string& name) {
    return folder.path() / "dump" / result.id() / name;
}

/// Whether the dumped gradients hold a zero, as only the hard trial's do.
bool dumped_hard_data(const test::Scratch& folder, const Result& result) {
    const HostTensor g =
        read_npy(dumped_file(folder, result, "g.npy"), test::parse_case(followed_case).tensor("g"));
    Index zeros = 0;
    for (Index at = 0; at < g.elements(); ++at) zeros += g[at] == 0;
    return zeros > 0;
}

TEST_CASE("a launch finds nothing of the launch before it in shared memory") {
    const test::Scratch folder;
    CHECK(run_with_fault(folder, "").verdict == Verdict::pass);
    const Result relies = run_with_fault(folder, "next = w[i] - lr * cells[i];", {"--verify-only"});
    REQUIRE(relies.verdict == Verdict::fail);
    CHECK_THAT(relies.failure->pattern, ContainsSubstring("NaN"));
}

TEST_CASE("a stale value that hides NaN is found with either sign, and its memory is named") {
    for (const auto& [comparison, sign] : {std::pair{"> 1e9", "positive"}, {"< -1e9", "negative"}}) {
        const test::Scratch folder;
        const Result result =
            run_with_fault(folder, fmt::format("if (cells[i] {}) next = 0;", comparison), {"--verify-only"});
        REQUIRE(result.verdict == Verdict::fail);
        CHECK(result.failure->check == "memory");
        CHECK_THAT(result.failure->pattern,
                   ContainsSubstring("reads shared memory before writing it") && ContainsSubstring(sign));
    }
}

TEST_CASE("a dump has the trial that failed, and the real-valued one of a pass") {
    const test::Scratch folder;
    const Result failed =
        run_with_fault(folder, "if (abs(g[i]) > 100) next = 7;", {"--verify-only", "--dump", "dump"});
    REQUIRE(failed.verdict == Verdict::fail);
    REQUIRE(failed.failure->check == "hard-data");
    const TensorSpec w = test::parse_case(followed_case).tensor("w");
    const Index worst = failed.failure->worst->coordinates.at(0);
    CHECK(read_npy(dumped_file(folder, failed, "w.out.npy"), w)[worst] == 7);
    CHECK(read_npy(dumped_file(folder, failed, "w.ref.npy"), w)[worst] ==
          round_to(DType::f32, failed.failure->worst->expected));
    CHECK(dumped_hard_data(folder, failed));

    const test::Scratch other;
    const Result passed = run_with_fault(other, "", {"--verify-only", "--dump", "dump"});
    CHECK_FALSE(dumped_hard_data(other, passed));
    CHECK(std::filesystem::exists(dumped_file(other, passed, "w.out.npy")));
}

TEST_CASE("a crash has a command that shows it again, and a dump of its inputs") {
    const test::Scratch folder;
    const Result crashed = run_with_fault(folder, "if (abs(g[i]) > 100) *(float*)uint64_t(8 * count) = 1;",
                                          {"--verify-only", "--dump", "dump"});
    REQUIRE(crashed.verdict == Verdict::crash);
    CHECK(dumped_hard_data(folder, crashed));
    CHECK_FALSE(std::filesystem::exists(dumped_file(folder, crashed, "w.out.npy")));

    REQUIRE(crashed.failure);
    std::filesystem::remove_all(folder.path() / "nnbench-results");
    reproc::options options;
    options.working_directory = folder.path().c_str();
    options.redirect.discard = true;
    CHECK(reproc::run(std::vector<std::string>{"sh", "-c", crashed.failure->reproduce}, options).first == 1);
    CHECK(load_results(folder.path() / "nnbench-results").results.at(0).verdict == Verdict::crash);
}

TEST_CASE("a user's data near the top of the range is no false alarm when it is timed") {
    const test::Scratch folder;
    const auto write = [&](const char* name, std::vector<Index> shape, std::vector<double> values) {
        HostTensor tensor({.dtype = DType::f16, .shape = std::move(shape)});
        tensor.generate([&](Index at) { return values[at % values.size()]; });
        write_npy(folder.path() / name, tensor);
    };
    // Any variation takes some hidden unit past 65504.
    write("x.npy", {64, 1}, {61440});
    write("w.npy", {2}, {1.0625, 0.5});
    test::expect(folder,
                 {"--device", "llvmpipe", "--case",
                  "mlp-infer batch=64 inputs=1 width=1 hidden=1 outputs=1 bias=0 dtype=f16", "--inputs", ".",
                  "--hot", "--filter", "*/vulkan.layers"},
                 0);

    // A kernel that works only on the given data gets no such excuse.
    test::expect(folder, {"new", "mlp-infer", "idle"}, 0);
    std::string source = folder.read("idle.slang");
    source.insert(source.find('{', source.find("void main(")) + 1,
                  "for (uint i = 0; i < 64; ++i) if (float(x[i]) != 61440) return;");
    folder.write("idle.slang", source);
    test::expect(folder,
                 {"--device", "llvmpipe", "--case",
                  "mlp-infer batch=64 inputs=1 width=1 hidden=1 outputs=1 bias=0 dtype=f16", "--inputs", ".",
                  "--hot", "--kernel", "idle.toml", "--filter", "*/user.idle", "--shrink", "0"},
                 1, "never written");
}

}  // namespace
}  // namespace nnbench
