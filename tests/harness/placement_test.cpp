// Kernels that hold their tensors in their own way, or leave an output out.

#include <cmath>
#include <limits>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/core/error.hpp"
#include "harness/run/job.hpp"
#include "harness/verify/examination.hpp"
#include "tests/harness/host_backend.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::vector<Index> grid_shape{5, 7};
constexpr Index grid_cells = 35;

/// total += x, and the optional output twice = 2x. x is f16, and the others are f32.
class Accumulate final : public Operation {
public:
    explicit Accumulate(float bound_on_twice = 0) : bound_on_twice_(bound_on_twice) {}

    [[nodiscard]] std::string_view name() const override { return "accumulate"; }
    [[nodiscard]] std::span<const Key> keys() const override { return {}; }

    void describe(Case& problem) const override {
        problem.tensors = {{"x", Role::input, DType::f16, grid_shape},
                           {"total", Role::state, DType::f32, grid_shape},
                           {"twice", Role::output, DType::f32, grid_shape, {}, true}};
    }

    [[nodiscard]] std::vector<Trial> trials(const Case&, const Promise&) const override { return {{"real"}}; }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial&, Noise noise) const override {
        Tensors inputs = allocate_inputs(problem);
        for (auto& [name, tensor] : inputs)
            tensor.generate([&](Index at) { return noise.stream(name).uniform(at, 1, 2); });
        return inputs;
    }

    [[nodiscard]] Reference reference(const Case&, const Tensors& inputs, Noise) const override {
        Reference answer{.outputs = {{"total", {{0, grid_cells}}}, {"twice", {{0, grid_cells}}}}};
        for (Index at = 0; at < grid_cells; ++at) {
            answer.outputs[0].values.push_back(inputs.at("total")[at] + inputs.at("x")[at]);
            answer.outputs[1].values.push_back(2 * inputs.at("x")[at]);
        }
        answer.bounds = [this](const Promise&, const std::vector<Expected>&) {
            return Bounds{HostArray<float>(grid_cells, 1e-5F), HostArray<float>(grid_cells, bound_on_twice_)};
        };
        return answer;
    }

    [[nodiscard]] Parameters random_parameters(Random&) const override { return {}; }
    [[nodiscard]] std::optional<Parameters> next_step(const Case&) const override { return Parameters{}; }

private:
    float bound_on_twice_;
};

struct Habits {
    View view = View::dense;
    std::string ignores_strides_of;
    std::vector<std::string> omits;
    bool writes_twice = true;
    VariationKind kind = VariationKind::borrowed_signs;
    /// Called at the end of each run, with the addresses and whether the run is timed.
    std::function<void(std::span<void* const>, bool)> afterwards = [](std::span<void* const>, bool) {};
};

Result examine_accumulation(const Habits& habits, const Accumulate& operation = Accumulate()) {
    const Case problem = make_case(operation, {}, DType::f32);
    test::HostBackend backend;
    Placements placements;
    for (const TensorSpec& spec : problem.tensors) placements[spec.name] = place(spec, habits.view);
    const auto call = [&](std::span<void* const> addresses, void*) {
        for (Index cell = 0; cell < grid_cells; ++cell) {
            const auto at = [&](const char* name) {
                return name == habits.ignores_strides_of ? cell
                                                         : placements.at(name).position(grid_shape, cell);
            };
            const float x = static_cast<Half*>(addresses[0])[at("x")];
            static_cast<float*>(addresses[1])[at("total")] += x;
            if (habits.writes_twice) static_cast<float*>(addresses[2])[at("twice")] = 2 * x;
        }
        habits.afterwards(addresses, backend.is_timing);
    };
    const Kernel kernel{.name = "mine", .plan = [&](const Case&, const DeviceInfo&) {
                            return Plan{.steps = {LibraryCall{{{"x"}, {"total"}, {"twice"}}, call}},
                                        .placements = placements,
                                        .omits = habits.omits};
                        }};
    Examination examination(kernel, *plan_within_limits(kernel, problem, backend.info()), {}, [] {});
    Arena arena(backend, problem, bindable_placements(examination.plan()));
    for (const auto& [name, placement] : placements)
        CHECK(arena.bindings().at(name).offset % 256 ==
              placement.offset * size_of(problem.tensor(name).dtype));
    Stopwatch stopwatch(backend, {.cold_cache = false}, [] {});
    Expectation expectation(problem, {"real"}, operation.make_inputs(problem, {}, Noise(1)), Noise(2),
                            habits.kind);
    examination.prepare(expectation);
    examination.finish(arena, expectation, &stopwatch);
    return examination.result();
}

TEST_CASE("a padded output has no input's strides, however many tensors there are") {
    std::vector<TensorSpec> tensors(20, {.role = Role::input, .shape = {3, 5}});
    tensors.back().role = Role::output;
    const auto strides_of = [&](const TensorSpec& spec) {
        return place(spec, View::padded, {}, gap_of(spec, tensors)).strides;
    };
    for (const TensorSpec& input : std::span(tensors).first(19))
        CHECK(strides_of(input) != strides_of(tensors.back()));
}

TEST_CASE("a kernel that follows its placements passes every step and is timed") {
    for (const View view : all_views) {
        const Result result = examine_accumulation({.view = view});
        CAPTURE(view, result.reason);
        CHECK(result.checks ==
              std::vector<std::string>{"memory", "real-valued", "repeatability", "timed-output"});
        CHECK(result.timing);
        CHECK(result.phases->check > 0);
        CHECK(result.phases->timing > 0);
    }
}

TEST_CASE("a kernel that ignores strides writes into the gaps, or reads NaN from them") {
    const View view = GENERATE(View::padded, View::offset, View::permuted);
    for (const std::string name : {"total", "twice"}) {
        CHECK_THAT(examine_accumulation({.view = view, .ignores_strides_of = name}).reason,
                   ContainsSubstring("memory check: wrote") && ContainsSubstring("into the gaps of " + name));
    }
    const Result result = examine_accumulation({.view = view, .ignores_strides_of = "x"});
    CHECK(result.verdict == Verdict::fail);
    if (view != View::permuted) CHECK(std::isnan(result.failure->worst->value));
}

TEST_CASE("the gaps are guarded in inputs, before the first element, and in timed runs") {
    const auto damage = [](int tensor, Index half, bool when_timed) {
        const auto write = [=](std::span<void* const> addresses, bool is_timed) {
            if (is_timed == when_timed) static_cast<std::uint16_t*>(addresses[tensor])[half] = 0;
        };
        return examine_accumulation({.view = View::offset, .afterwards = write}).reason;
    };
    CHECK_THAT(damage(0, 7, false),
               ContainsSubstring("1 element into the gaps of x") && ContainsSubstring("offset 7"));
    CHECK_THAT(damage(2, -1, false), ContainsSubstring("1 element before the start of twice"));
    CHECK_THAT(damage(2, 14, true), ContainsSubstring("1 element into the gaps of twice"));
}

TEST_CASE("a tensor that a descriptor binds keeps its strides and loses its offset") {
    const Placement odd{.strides = {9, 1}, .offset = 3};
    const Plan plan{.steps = {Launch{.bindings = {{"x"}}}}, .placements = {{"x", odd}, {"y", odd}}};
    CHECK(bindable_placements(plan) == Placements{{"x", {.strides = {9, 1}}}, {"y", odd}});
}

TEST_CASE("only an optional output may be omitted, and only by a kernel that says so") {
    CHECK_THAT(examine_accumulation({.writes_twice = false}).reason, ContainsSubstring("never written"));
    const Habits omitting{.omits = {"twice"}, .writes_twice = false};
    const Result result = examine_accumulation(omitting);
    CHECK(result.timing);
    CHECK(result.note == "omits twice");

    const Accumulate admits_zeros(9);
    CHECK(examine_accumulation({}, admits_zeros).verdict == Verdict::unsupported);
    CHECK(examine_accumulation(omitting, admits_zeros).verdict == Verdict::pass);
    const Case problem = make_case(admits_zeros, {}, DType::f32);
    CHECK(record_without(problem, result.omits).bytes == problem.bytes() - 4 * grid_cells);

    for (const char* name : {"total", "x", "thrice"})
        CHECK_THROWS_AS(examine_accumulation({.omits = {name}}), RequestError);
}

TEST_CASE("on a user's inputs, a kernel that overflows on every variation gets no time") {
    std::optional<float> given;
    const auto overflow_if_varied = [&](std::span<void* const> addresses, bool) {
        const auto* x = static_cast<Half*>(addresses[0]);
        float sum = 0;
        for (Index at = 0; at < grid_cells; ++at) sum += x[at];
        if (!given) given = sum;
        if (sum != *given) *static_cast<float*>(addresses[2]) = std::numeric_limits<float>::infinity();
    };
    const Result result =
        examine_accumulation({.kind = VariationKind::kept_signs, .afterwards = overflow_if_varied});
    REQUIRE(result.failure);
    CHECK(result.failure->check == "timed-output");
    CHECK_FALSE(result.timing);
}

TEST_CASE("a variation of a user's inputs changes them, and makes none larger") {
    for (const DType dtype : all_dtypes) {
        HostTensor original({.dtype = dtype, .shape = {1001}});
        original.generate([&](Index at) { return at % 2 == 0 ? -1 : format_of(dtype).largest; });
        HostTensor varied(original.spec());
        vary(original.bytes(), varied.bytes(), dtype, {5, VariationKind::kept_signs});
        Index smaller = 0;
        Index outside = 0;
        for (Index at = 0; at < original.elements(); ++at) {
            const double share = varied[at] / original[at];
            smaller += share < 1 ? 1 : 0;
            outside += share > 1 || share < 0.875 ? 1 : 0;
        }
        CHECK(smaller > 900);
        CHECK(outside == 0);
    }
}

TEST_CASE("a function that gives up ends its examination with its own verdict") {
    const auto giving_up = [](auto error) {
        return examine_accumulation({.afterwards = [&](std::span<void* const>, bool) { throw error; }});
    };
    CHECK(giving_up(OutputError("y has 3 axes")).reason == "output check: y has 3 axes");
    CHECK(giving_up(UnsupportedError("too wide")).verdict == Verdict::unsupported);
}

}  // namespace
}  // namespace nnbench
