#include <algorithm>
#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "cases/conv/gradients/operations.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

Tensors inputs_of(const Case& problem, const Trial& trial) {
    return problem.operation->make_inputs(problem, trial, Noise(1).stream(trial.name));
}

/// Σ dy·y of the forward operation, whose slopes the gradients are.
double forward_loss(const Case& forward, const Tensors& inputs, const HostTensor& dy) {
    const Reference reference = forward.operation->reference(forward, inputs, Noise(1));
    double loss = 0;
    for (Index at = 0; at < dy.elements(); ++at) loss += dy[at] * reference.outputs[0].values[at];
    return loss;
}

}  // namespace

TEST_CASE("the gradients are the finite differences of the forward reference") {
    const std::string operation = GENERATE("conv3d-dgrad", "conv3d-wgrad");
    const std::string keys =
        GENERATE(" n=2 c=4 k=6 size=3x5x7 filter=2x2x3 stride=2x1x3 pad=0:1x2x1 dilation=1x2x2 groups=2",
                 " n=1 c=2 k=3 size=2x4x6 filter=1x3x2 stride=1x2x4 pad=0x3:0x1 layout=first");
    const Case problem = parse_case(operation + keys + (operation == "conv3d-wgrad" ? " bias=1" : ""));
    const Tensors given = inputs_of(problem, {"real"});
    const Case forward = forward_case(ConvShape::of(problem), problem.dtype);
    Tensors inputs = allocate_inputs(forward);
    for (auto& [name, tensor] : inputs)
        tensor.generate([&](Index at) { return given.contains(name) ? given.at(name)[at] : 0.25; });

    const double loss = forward_loss(forward, inputs, given.at("dy"));
    for (const Expected& gradient : problem.operation->reference(problem, given, Noise(1)).outputs) {
        HostTensor& moved = inputs.at(gradient.tensor.substr(1));
        double worst = 0;
        // The loss is linear in each input, so a step of any size gives the slope.
        for (Index at = 0; at < moved.elements(); ++at) {
            moved.set(at, 1.25);
            worst = std::max(
                worst, std::abs(forward_loss(forward, inputs, given.at("dy")) - loss - gradient.values[at]));
            moved.set(at, 0.25);
        }
        CAPTURE(operation, keys, gradient.tensor);
        CHECK(worst < 1e-11);
    }
}

TEST_CASE("the gradients' exact trials have results that the dtype holds, and no promise passes zeros") {
    const std::string specification =
        GENERATE("conv2d-wgrad n=3 c=2 k=3 size=37x41 filter=3 pad=1 bias=1",
                 "conv2d-wgrad n=1 c=1 k=2 size=33 filter=31 pad=15 bias=1 layout=first",
                 "conv2d-dgrad n=2 c=9 k=300 size=5x7 filter=3x5 stride=2x3 pad=1 bias=1");
    const auto [dtype, promise] = GENERATE(table<std::string, Promise>(
        {{"bf16", {}}, {"f16", {}}, {"f32", {}}, {"f16", {Precision::f16}}, {"f32", {Precision::tf32}}}));
    const Case problem = parse_case(specification + " dtype=" + dtype);
    CAPTURE(specification, dtype, promise.accumulate);
    for (const Trial& trial : problem.operation->trials(problem, promise)) {
        if (trial.kind != Trial::Kind::exact) continue;
        const Tensors inputs = inputs_of(problem, trial);
        for (const Expected& output : problem.operation->reference(problem, inputs, Noise(1)).outputs) {
            CAPTURE(trial.name, output.tensor);
            CHECK(std::ranges::all_of(output.values,
                                      [&](double value) { return round_to(problem.dtype, value) == value; }));
        }
    }
    CHECK(refuses_zeros(problem, promise));
}

TEST_CASE("any one lost tile of a long wgrad changes the mirrored trial's result") {
    constexpr Index tile = 16;
    const Case problem = parse_case("conv2d-wgrad n=1 c=4 k=4 size=150x131 filter=3 pad=1 dtype=bf16");
    const Tensors inputs = inputs_of(problem, trials_named(problem, {}, "mirrored").at(0));
    const HostTensor& x = inputs.at("x");
    const HostTensor& dy = inputs.at("dy");
    Index unseen = 0;
    for (Index first = 0; first < dy.elements() / 4; first += tile) {
        // The tile's share of the middle tap, whose inputs lie as dy does.
        std::array<double, 16> shares{};
        for (Index pixel = first; pixel < std::min(first + tile, dy.elements() / 4); ++pixel) {
            for (Index at = 0; at < 16; ++at) shares[at] += dy[4 * pixel + at / 4] * x[4 * pixel + at % 4];
        }
        unseen += std::ranges::count(shares, 0) == 16 ? 1 : 0;
    }
    CHECK(unseen == 0);
}

TEST_CASE("the projection of a sampled gradient finds one wrong element anywhere") {
    const std::string operation = GENERATE("conv2d-dgrad", "conv2d-wgrad");
    const std::string layout = GENERATE("first", "last");
    Case problem = parse_case(
        operation +
        " n=2 c=6 k=12 size=9x8 filter=3 stride=2 pad=1 groups=2 bias=1 dtype=f16 layout=" + layout);
    const Tensors inputs = inputs_of(problem, trials_named(problem, {}, "integers").at(0));
    HostArray<double> values = problem.operation->reference(problem, inputs, Noise(1)).outputs[0].values;
    problem.flops = 2 * max_fully_checked_flops;
    const Reference sampled = problem.operation->reference(problem, inputs, Noise(1));
    const auto find = [&] {
        return sampled.outputs[0].find_mismatches([&](Index first, std::span<double> read) {
            std::copy_n(values.begin() + first, read.size(), read.begin());
        });
    };
    CAPTURE(operation, layout);
    CHECK(find().empty());
    for (Index at = 0; at < std::ssize(values); at += 53) {
        values[at] += 1;
        const std::vector<Mismatch> found = find();
        values[at] -= 1;
        REQUIRE(found.size() == 1);
        CHECK((found[0].index == at && found[0].expected == values[at]));
    }
}

}  // namespace nnbench::test
