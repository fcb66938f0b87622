#include "harness/verify/examination.hpp"

#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/harness/host_backend.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr Index length = 37;

/// The bound on every element, by promise.
struct Allowed {
    float f32 = 1e-5F;
    float f16 = 0.01F;
    bool is_each_total_a_part = false;
};

/// y = x + total, and then total += step: an input, an output and state, and a parameter that advances.
class Tally final : public Operation {
public:
    explicit Tally(Allowed allowed) : allowed_(allowed) {}

    [[nodiscard]] std::string_view name() const override { return "tally"; }

    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array list{Key{"step", "1"}};
        return list;
    }

    void describe(Case& problem) const override {
        problem.values["step"] = static_cast<double>(ParameterReader(problem.parameters).integer("step"));
        problem.tensors = {{"x", Role::input, DType::f32, {length}},
                           {"y", Role::output, DType::f32, {length}},
                           {"total", Role::state, DType::f32, {length}}};
    }

    [[nodiscard]] std::vector<Trial> trials(const Case&, const Promise&) const override { return {{"real"}}; }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial&, Noise noise) const override {
        Tensors inputs = allocate_inputs(problem);
        for (auto& [name, tensor] : inputs)
            tensor.generate([&](Index index) { return noise.stream(name).uniform(index, 1, 2); });
        return inputs;
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise) const override {
        Reference answer{.outputs = {{"y", {{0, length}}}, {"total", {{0, length}}}}};
        for (Index index = 0; index < length; ++index) {
            answer.outputs[0].values.push_back(inputs.at("x")[index] + inputs.at("total")[index]);
            answer.outputs[1].values.push_back(inputs.at("total")[index] + problem.value("step"));
            if (allowed_.is_each_total_a_part) answer.outputs[1].parts.push_back({index, index + 1});
        }
        answer.bounds = [this](const Promise& promise, const std::vector<Expected>&) {
            return Bounds(2, HostArray<float>(
                                 length, promise.accumulate == Precision::f16 ? allowed_.f16 : allowed_.f32));
        };
        return answer;
    }

    [[nodiscard]] Parameters random_parameters(Random&) const override { return {}; }

    [[nodiscard]] std::optional<Parameters> next_step(const Case& problem) const override {
        return Parameters{{"step", std::to_string(problem.size("step") + 1)}};
    }

private:
    Allowed allowed_;
};

struct Run {
    float* x;
    float* y;
    float* total;
    float* scratch;
    Index step;
    int number;
    bool is_timed;

    void compute(Index end = length) const {
        for (Index index = 0; index < end; ++index) y[index] = x[index] + total[index];
        for (Index index = 0; index < length; ++index) total[index] += static_cast<float>(step);
    }
};

using Behaviour = std::function<void(const Run&)>;

/// Examines the kernels one after another in one arena, and gives the last one's result.
Result examine(const std::vector<Behaviour>& behaviours, Promise promise = {}, Allowed allowed = {}) {
    const Tally operation(allowed);
    const Case problem = make_case(operation, {}, DType::f32);
    test::HostBackend backend;
    Arena arena(backend, problem);
    Stopwatch stopwatch(backend, {.cold_cache = false}, [] {});
    Expectation expectation(problem, {"real"}, operation.make_inputs(problem, {}, Noise(1)), Noise(2));
    Result result;
    for (const Behaviour& behaviour : behaviours) {
        int runs = 0;
        const Kernel kernel{.plan = [&](const Case& at_step, const DeviceInfo&) {
            const auto call = [&, step = at_step.size("step")](std::span<void* const> addresses, void*) {
                const auto floats = [&](int index) { return static_cast<float*>(addresses[index]); };
                behaviour({floats(0), floats(1), floats(2), floats(3), step, runs++, backend.is_timing});
            };
            return Plan{.steps = {LibraryCall{{{"x"}, {"y"}, {"total"}, workspace()}, call}},
                        .workspace_bytes = 8,
                        .promise = promise};
        }};
        Examination examination(kernel, *kernel.plan(problem, backend.info()), {}, [] {});
        examination.prepare(expectation);
        examination.finish(arena, expectation, &stopwatch);
        result = examination.result();
    }
    return result;
}

void right(const Run& run) {
    run.compute();
}

/// A right computation, and then `damage`.
Behaviour then(const Behaviour& damage) {
    return [damage](const Run& run) {
        run.compute();
        damage(run);
    };
}

void expect_failure(const Behaviour& behaviour, const std::string& check_name, const std::string& pattern) {
    const Result result = examine({right, behaviour});
    REQUIRE(result.verdict == Verdict::fail);
    CHECK(result.failure->check == check_name);
    CHECK_THAT(result.failure->pattern, ContainsSubstring(pattern));
    CHECK_FALSE(result.timing);
    // Whatever it broke is mended for the next kernel.
    CHECK(examine({behaviour, right}).verdict == Verdict::pass);
}

TEST_CASE("a right kernel passes every check and is timed") {
    const Result result = examine({right});
    CHECK(result.verdict == Verdict::pass);
    CHECK(result.checks ==
          std::vector<std::string>{"memory", "real-valued", "repeatability", "timed-output"});
    CHECK(result.timing->median_us == 7);
    CHECK(*result.error_ratio > 0);
}

TEST_CASE("the memory check sees every stray access") {
    expect_failure([](const Run& run) { run.compute(length - 1); }, "memory", "never written");
    expect_failure(then([](const Run& run) { std::fill_n(run.y + length, 3, 0); }), "memory",
                   "3 elements past the end of y");
    expect_failure(then([](const Run& run) { run.total[-1] += 1; }), "memory",
                   "1 element before the start of total");
    expect_failure(then([](const Run& run) { run.scratch[2] = 0; }), "memory", "past the end of workspace");
    expect_failure(then([](const Run& run) { run.x[5] = 0; }), "memory", "the input x was overwritten");
    expect_failure(then([](const Run& run) { run.y[0] += 0 * run.x[length]; }), "real-valued", "NaN");
    expect_failure(then([](const Run& run) { run.y[0] += 0 * run.scratch[0]; }), "real-valued", "NaN");
}

TEST_CASE("other bits on a later run fail only a kernel that promised the same") {
    const Behaviour wobbly = then([](const Run& run) { run.y[3] += run.number == 2 ? 1e-6F : 0; });
    expect_failure(wobbly, "repeatability", "differs between runs");
    CHECK(examine({wobbly}, {.deterministic = false}).verdict == Verdict::pass);
    const Behaviour racy = then([](const Run& run) { run.y[3] += run.number == 2 ? 1 : 0; });
    CHECK(examine({racy}, {.deterministic = false}).verdict == Verdict::fail);
}

TEST_CASE("a kernel that skips its work while it is timed fails") {
    expect_failure([](const Run& run) { run.compute(run.is_timed ? 0 : length); }, "memory", "never written");
    expect_failure(then([](const Run& run) { run.total[0] += run.is_timed ? 1 : 0; }), "timed-output",
                   "right on the same inputs when it is not timed");
}

TEST_CASE("state is checked over consecutive steps") {
    const Result result = examine({then([](const Run& run) { run.total[0] += run.step == 3 ? 1 : 0; })});
    REQUIRE(result.failure);
    CHECK(result.failure->trial == "consecutive step 3");
    CHECK(result.failure->tensor == "total");
}

TEST_CASE("errors that a weaker promise explains are named, and pass under that promise") {
    const Behaviour narrow = then([](const Run& run) {
        for (Index index = 0; index < length; ++index)
            run.y[index] = static_cast<float>(round_to(DType::f16, run.y[index]));
    });
    expect_failure(narrow, "real-valued", "accumulated in f16");
    CHECK(examine({narrow}, {.accumulate = Precision::f16}).verdict == Verdict::pass);
}

TEST_CASE("an f16 promise whose bounds would admit zeros gives no pass") {
    const Promise narrow{.accumulate = Precision::f16};
    // y reaches 4, and total 3.
    const Result result = examine({right}, narrow, {.f16 = 3});
    CHECK(result.verdict == Verdict::unsupported);
    CHECK(result.reason == "an f16 promise cannot be checked at this size: zeros in total would pass");
    CHECK_FALSE(result.timing);
    CHECK(examine({right}, {}, {.f16 = 3}).verdict == Verdict::pass);
    // A wrong kernel still fails.
    CHECK(examine({then([](const Run& run) { run.y[0] = 9; })}, narrow, {.f16 = 3}).verdict == Verdict::fail);
}

TEST_CASE("bounds that would admit zeros give no pass under any promise") {
    CHECK(examine({right}, {}, {.f32 = 3}).reason ==
          "an f32 promise cannot be checked at this size: zeros in total would pass");
    CHECK(examine({right}, {Precision::tf32}, {.f32 = 3}).verdict == Verdict::unsupported);
    CHECK(examine({right}, {Precision::f16}, {.f32 = 3, .f16 = 3}).verdict == Verdict::unsupported);
}

TEST_CASE("under an f16 promise each part of an output must refuse zeros") {
    const Promise narrow{.accumulate = Precision::f16};
    // total lies between 2 and 3.
    CHECK(examine({right}, narrow, {.f16 = 2.5}).verdict == Verdict::pass);
    CHECK(examine({right}, narrow, {.f16 = 1.5, .is_each_total_a_part = true}).verdict == Verdict::pass);
    const Result result = examine({right}, narrow, {.f16 = 2.5, .is_each_total_a_part = true});
    CHECK(result.verdict == Verdict::unsupported);
    CHECK_THAT(result.reason, ContainsSubstring("zeros in total[") && ContainsSubstring("and elsewhere"));
}

TEST_CASE("small errors are not blamed on precision when they have another shape") {
    const auto pattern = [](const Behaviour& damage) { return examine({then(damage)}).failure->pattern; };
    const auto add_noise = [](const Run& run, Index end) {
        for (Index index = 0; index < end; ++index) run.y[index] += index % 2 == 0 ? 1e-3F : -1e-3F;
    };
    CHECK_THAT(pattern([&](const Run& run) { add_noise(run, length); }), ContainsSubstring("as if"));
    CHECK_THAT(pattern([&](const Run& run) { add_noise(run, 4); }), !ContainsSubstring("as if"));
    CHECK(pattern([&](const Run& run) {
              add_noise(run, length);
              run.total[0] += 1;
          }) == "every element; also wrong: total");
    const auto also_scale_total = [&](const Run& run) {
        add_noise(run, length);
        for (Index index = 0; index < length; ++index) run.total[index] *= 0.99997F;
    };
    CHECK(pattern(also_scale_total) == "every element; also wrong: total (0.99997 times the expected value)");
}

}  // namespace
}  // namespace nnbench
