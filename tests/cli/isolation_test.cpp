#include <csignal>
#include <fstream>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <reproc++/run.hpp>

#include "reports/output.hpp"
#include "reports/results_json.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::chrono_literals;

/// A user's SGD that is right, but for the statement `fault`.
std::string write_kernel(const test::Scratch& folder, const std::string& name, const std::string& fault,
                         const std::string& grid = "ceil(count / 64)") {
    folder.write(name + ".slang", fmt::format(R"(
        [shader("compute")] [numthreads(64, 1, 1)]
        void main(uniform float* w, uniform float* g, uniform uint count, uniform float lr, uniform float decay,
                  uniform float scale, uint3 thread : SV_DispatchThreadID) {{
            const uint i = thread.x;
            {}
            if (i < count && thread.y == 0) w[i] -= lr * (scale * g[i] + decay * w[i]);
        }})",
                                              fault));
    return folder.write(name + ".toml", fmt::format(R"(
        name = "{0}"
        op = "sgd"
        source = "{0}.slang"
        dtypes = ["f32"]
        accumulate = "f32"
        deterministic = true
        [[launch]]
        entry = "main"
        buffers = ["w", "g"]
        scalars = ["count", "f32:lr", "f32:decay", "f32:grad_scale"]
        grid = ["{1}", "{2}", 1])",
                                                    name, grid, grid.contains("65535") ? grid : "1"));
}

/// lavapipe ends any one loop early, so a hang also needs a vast grid. It hangs only where count is 2.
std::string write_hanging_kernel(const test::Scratch& folder) {
    return write_kernel(folder, "hang", "if (count == 2) while (g[0] != 1e30) w[0] += 1;",
                        "count == 2 ? 65535 : 1");
}

std::map<std::string, Result> results_by_id(const test::Scratch& folder) {
    std::map<std::string, Result> results;
    for (Result& result : load_results(folder.path() / "nnbench-results").results)
        results[result.id()] = result;
    return results;
}

template <typename Condition>
bool eventually(const Condition& holds) {
    for (int wait = 0; wait < 2400 && !holds(); ++wait) std::this_thread::sleep_for(50ms);
    return holds();
}

bool is_any_process_using(const std::string& manifest) {
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
        std::string words;
        std::getline(std::ifstream(process.path() / "cmdline"), words);
        if (words.contains(manifest)) return true;
    }
    return false;
}

TEST_CASE("a hang or a crash costs one result, and the sweep goes on") {
    const test::Scratch folder;
    const auto run = test::run_nnbench(
        folder, {"--device", "llvmpipe", "--verify-only", "--timeout", "5", "--case",
                 "sgd count=2|3 dtype=f32", "--filter", "*/user.*", "--kernel", write_hanging_kernel(folder),
                 write_kernel(folder, "wild", "if (count == 2) *(float*)uint64_t(8 * count) = 1;"),
                 write_kernel(folder, "right", "")});
    CHECK(run.status == 1);
    auto results = results_by_id(folder);
    REQUIRE(results.size() == 6);
    CHECK(results.extract("sgd/count2/f32/user.hang").mapped().verdict == Verdict::timeout);
    const Result crashed = results.extract("sgd/count2/f32/user.wild").mapped();
    CHECK(crashed.verdict == Verdict::crash);
    CHECK_THAT(crashed.reason, ContainsSubstring("signal 11"));
    for (const auto& [id, result] : results) CHECK(result.verdict == Verdict::pass);
}

TEST_CASE("an error does not wait for the next case's references") {
    const test::Scratch folder;
    // It lies where the first case's dump must go.
    folder.write("layernorm-swish", "");
    const auto run =
        test::run_nnbench(folder, {"--device", "llvmpipe", "--verify-only", "--timeout", "5", "--dump",
                                   folder.path(), "--dtype", "f32", "--filter", "*/vulkan.generic",
                                   "*/vulkan.direct", "--case", "layernorm-swish rows=4 cols=64", "--case",
                                   "conv2d n=8 c=512 k=512 size=56 filter=5 layout=last"});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("cannot write"));
}

TEST_CASE("references that are computed ahead are those of their own case") {
    const auto error_ratios = [](const std::string& mode) {
        const test::Scratch folder;
        REQUIRE(test::run_nnbench(
                    folder, {"--device", "llvmpipe", mode, "--seed", "5", "--filter", "*/vulkan.generic",
                             "--case", "layernorm-swish rows=4 cols=64 eps=0.1|0.001"})
                    .status == 0);
        std::map<std::string, std::optional<double>> ratios;
        for (const auto& [id, result] : results_by_id(folder)) ratios[id] = result.error_ratio;
        return ratios;
    };
    // Nothing is computed ahead while a CPU is timed.
    const auto in_turn = error_ratios("--hot");
    REQUIRE(in_turn.size() == 4);
    CHECK(error_ratios("--verify-only") == in_turn);
}

TEST_CASE("an interrupt or a kill leaves the finished results, and no worker") {
    const int signal = GENERATE(SIGINT, SIGKILL);
    const test::Scratch folder;
    const std::string manifest = write_hanging_kernel(folder);
    reproc::options options;
    options.working_directory = folder.path().c_str();
    options.redirect.discard = true;
    options.stop.first = {reproc::stop::kill, reproc::infinite};
    reproc::process process;
    REQUIRE_FALSE(process.start(
        std::vector<std::string>{test::nnbench_path(), "--device", "llvmpipe", "--verify-only", "--case",
                                 "sgd count=1|3|2|4 dtype=f32", "--filter", "*/user.*", "--kernel", manifest},
        options));
    REQUIRE(eventually([&] {
        return std::filesystem::exists(folder.path() / "nnbench-results/results.json") &&
               results_by_id(folder).size() == 2;
    }));
    REQUIRE(is_any_process_using(manifest));

    kill(process.pid().first, signal);
    // As `timeout` does, which signals the process and then its group.
    std::this_thread::sleep_for(2ms);
    kill(process.pid().first, signal);
    CHECK(process.wait(60s).first == 128 + signal);
    CHECK(std::filesystem::exists(folder.path() / "nnbench-results/junit.xml") == (signal != SIGKILL));
    CHECK(eventually([&] { return !is_any_process_using(manifest); }));
    const ResultSet set = load_results(folder.path() / "nnbench-results");
    CHECK_FALSE(set.complete);
    CHECK(set.results.size() == 2);
}

TEST_CASE("built-in kernels' passes do not stand in for a user's kernel that never ran") {
    const test::Scratch folder;
    const std::string manifest = write_kernel(folder, "single", "");
    const auto run = [&](std::vector<std::string> words) {
        words.insert(words.end(), {"--device", "llvmpipe", "--verify-only", "--kernel", manifest});
        return test::run_nnbench(folder, words);
    };
    const auto other_operation = run({"--case", "lion count=3"});
    CHECK(other_operation.status == 2);
    CHECK_THAT(other_operation.err, ContainsSubstring("--kernel would check nothing"));

    CHECK(run({"--case", "sgd count=3 dtype=f16"}).status == 2);
    CHECK(results_by_id(folder).at("sgd/count3/f16/user.single").verdict == Verdict::unsupported);

    for (const char* shard : {"1/2", "2/2"})
        CHECK(run({"--case", "sgd count=3", "--shard", shard}).status == 0);
}

TEST_CASE("a failure is shrunk, and its command shows it again") {
    const test::Scratch folder;
    const std::string manifest = write_kernel(folder, "tail", "if (i >= 16 && i == count - 1) return;");
    const std::string awkward = folder.path() / "it's $HOME.toml";
    std::filesystem::rename(manifest, awkward);
    const auto run = test::run_nnbench(
        folder, {"--device", "llvmpipe", "--verify-only", "--shrink", "120", "--case",
                 "sgd count=1000 decay=0.1 dtype=f32", "--filter", "*/user.*", "--kernel", awkward});
    CHECK(run.status == 1);
    const Failure failure = *results_by_id(folder).begin()->second.failure;
    CHECK(failure.wrong_elements == 1);
    CHECK(failure.worst->coordinates == std::vector<Index>{999});
    CHECK_THAT(failure.pattern, ContainsSubstring("never updated; only the last"));
    CHECK(failure.smallest_case == "sgd count=17 dtype=f32");

    reproc::options options;
    options.working_directory = folder.path().c_str();
    options.redirect.discard = true;
    CHECK(reproc::run(std::vector<std::string>{"sh", "-c", failure.reproduce}, options).first == 1);
    CHECK(results_by_id(folder).contains("sgd/count17/f32/user.tail"));
}

TEST_CASE("a slowdown from the baseline is measured again, and then fails the run") {
    const test::Scratch folder;
    const std::vector<std::string> request{
        "--device", "llvmpipe", "--case",   "sgd count=4096 dtype=f32",       "--filter",
        "*/user.*", "--hot",    "--kernel", write_kernel(folder, "right", "")};
    REQUIRE(test::run_nnbench(folder, request).status == 0);
    ResultSet baseline = load_results(folder.path() / "nnbench-results");
    const auto run_against = [&](double microseconds, const std::string& stored_in) {
        baseline.results.at(0).timing =
            Timing{std::vector(20, microseconds), microseconds, microseconds, microseconds};
        write_reports(baseline, folder.path() / stored_in);
        auto words = request;
        words.insert(words.end(), {"--baseline", stored_in});
        return test::run_nnbench(folder, words).status;
    };
    CHECK(run_against(1e9, "slow") == 0);
    CHECK(results_by_id(folder).begin()->second.timing->remeasured_us.empty());
    CHECK(run_against(1, "quick") == 1);
    CHECK_FALSE(results_by_id(folder).begin()->second.timing->remeasured_us.empty());
    CHECK(run_against(1e9, "nnbench-results") == 2);
}

}  // namespace
}  // namespace nnbench
