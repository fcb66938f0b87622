// Compiles HIP kernels with a platform's real compiler, for a GPU that need not be present.

#include <set>

#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/backends/hip/module/toolchain.hpp"
#include "harness/core/error.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/selection.hpp"
#include "harness/timing/probes/probes.hpp"
#include "harness/verify/rig.hpp"
#include "tests/hip/launches.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Options {
    std::string architecture;
    std::string dtype;
    Filter filter;
    std::vector<std::string> specifications;

    /// Kernel authors name what to compile, and get all of it with the compiler's report.
    [[nodiscard]] bool is_explicit() const { return !filter.include.empty() || !specifications.empty(); }
};

/// Catch2 has no way to pass arguments to a test case.
Options options;

bool is_nvidia() {
    return options.architecture == "sm_90a";
}

DeviceInfo target() {
    return hip::typical_device(options.architecture);
}

hip::Compiler make_compiler() {
    hip::Toolchain toolchain = hip::toolchain_for(target());
    if (!options.is_explicit()) return {toolchain, CodeCache(code_cache_folder("hip"))};
    if (is_nvidia()) toolchain.options.emplace_back("--ptxas-options=-v");
    return {toolchain, CodeCache({})};
}

struct Sample {
    std::string result_id;
    Launch launch;
};

struct Survey {
    std::vector<Sample> samples;
    std::set<const Kernel*> kernels;
    std::set<const Operation*> operations;
};

/// The first launch of each kernel's entry points, in each dtype.
Survey survey(hip::Compiler& compiler) {
    const DeviceInfo device = target();
    CaseSelection selection{.specifications = options.specifications};
    if (!options.dtype.empty()) selection.dtype = parse_dtype(options.dtype);
    if (selection.specifications.empty()) selection.suites = {"smoke", "edge", "standard", "headline"};
    const std::vector<SelectedCase> cases = select_cases(selection, registry()).cases;

    Survey found;
    std::set<std::string> seen;
    for (const auto& [problem, origin] : cases) {
        for (const Kernel* kernel : registry().kernels_for(*problem.operation)) {
            if (kernel->api != Api::hip || kernel->is_peer) continue;
            if (!options.filter.selects(problem.id(), kernel->name)) continue;
            const Planned plan = plan_within_limits(*kernel, problem, device);
            if (!plan) continue;
            found.kernels.insert(kernel);
            found.operations.insert(problem.operation);
            for (const Step& step : plan->steps) {
                const auto* launch = std::get_if<Launch>(&step);
                if (launch == nullptr) continue;
                const std::string variant =
                    options.is_explicit() ? compiler.key(*launch)
                                          : fmt::format("{} {} {} {}", kernel->name, launch->program.name,
                                                        launch->program.entry, to_string(problem.dtype));
                if (seen.insert(variant).second)
                    found.samples.push_back({problem.id() + "/" + kernel->name, *launch});
            }
        }
    }
    return found;
}

TEST_CASE("every HIP kernel compiles") {
    hip::Compiler compiler = make_compiler();
    const Survey found = survey(compiler);
    REQUIRE_FALSE(found.samples.empty());
    std::vector<const Launch*> launches;
    launches.reserve(found.samples.size());
    for (const Sample& sample : found.samples) launches.push_back(&sample.launch);
    compiler.precompile(launches);
    for (const auto& [result_id, launch] : found.samples) {
        try {
            const hip::CodeObject code = compiler.code(launch);
            CHECK_FALSE(code.image.empty());
            if (options.is_explicit()) fmt::print("{}: {}\n{}", result_id, launch.program.entry, code.log);
        } catch (const RequestError& error) {
            fmt::print("{}: {}\n", result_id, error.what());
            FAIL_CHECK(result_id << " does not compile");
        }
    }
    fmt::print("{} programs of {} kernels for {}\n", found.samples.size(), found.kernels.size(),
               options.architecture);
    if (options.is_explicit()) return;

    for (const auto& operation : registry().operations) {
        if (!found.operations.contains(operation.get()))
            FAIL_CHECK(operation->name() << " has no HIP kernel");
    }
}

TEST_CASE("every HIP kernel takes some case of a suite") {
    if (options.is_explicit() || !is_nvidia()) return;
    const auto cases = select_cases({.suites = {"smoke", "edge", "standard", "headline"}}, registry()).cases;
    for (const Kernel& kernel : registry().kernels) {
        const auto takes = [&](const SelectedCase& each) {
            return std::ranges::contains(kernel.operations, each.problem.operation->name()) &&
                   plan_within_limits(kernel, each.problem, target()).has_value();
        };
        INFO(kernel.name << " of " << kernel.operations.front());
        CHECK((kernel.api != Api::hip || kernel.is_peer || std::ranges::any_of(cases, takes)));
    }
}

TEST_CASE("the compiler tells which cards it cannot compile for") {
    DeviceInfo device = target();
    CHECK(hip::toolchain_for(device).obstacle.empty());
    if (!is_nvidia()) return;
    device.architecture = "sm_35";
    CHECK_THAT(hip::toolchain_for(device).obstacle, ContainsSubstring("and not for sm_35"));
}

TEST_CASE("the probes compile") {
    if (options.is_explicit()) return;
    const DeviceInfo device = target();
    hip::Compiler compiler = make_compiler();
    CHECK_NOTHROW(compiler.code(copy_probe(device).launch));
    CHECK_NOTHROW(compiler.code(fma_probe(device).launch));
    CHECK_NOTHROW(compiler.code(flush_launch({"flush"}, device)));
    for (const Step& step :
         rig_programs(parse_case("sgd count=100000000"), {}, {.cold_cache = false}, device).steps)
        CHECK_NOTHROW(compiler.code(std::get<Launch>(step)));
    if (const auto matrix = matrix_probe(device)) CHECK_NOTHROW(compiler.code(matrix->launch));
}

TEST_CASE("a user's source compiles, or its error has a file and a line") {
    if (options.is_explicit()) return;
    hip::Compiler compiler = make_compiler();
    CHECK_THAT(compiler.code(user_launch()).symbol, ContainsSubstring("reverse"));
    CHECK_THROWS_WITH(compiler.code(launch_of("\n\n__global__ void run() { unknown = 1; }")),
                      ContainsSubstring(is_nvidia() ? "mine.hip(3)" : "mine.hip:3"));
    CHECK_THROWS_WITH(compiler.code(launch_of("__global__ void run(float) {}", {std::uint32_t{1}})),
                      ContainsSubstring("argument 1 of the launch is a u32"));
}

}  // namespace
}  // namespace nnbench::test

int main(int count, char** words) {
    using Catch::Clara::Opt;
    auto& options = nnbench::test::options;
    Catch::Session session;
    session.cli(
        session.cli() |
        Opt(options.architecture, "name")["--architecture"]("sm_90a, or an AMD one such as gfx942") |
        Opt(options.dtype, "name")["--dtype"]("only this dtype") |
        Opt(options.filter.include, "glob")["--filter"]("compile all of these results, and only them") |
        Opt(options.specifications, "case")["--case"]("use this case, and not the suites"));
    if (const int status = session.applyCommandLine(count, words); status != 0) return status;
    return session.run();
}
