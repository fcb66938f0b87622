#include <algorithm>
#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "references/conv/bounds.hpp"
#include "references/conv/direct.hpp"
#include "references/conv/fixed_point.hpp"
#include "references/conv/winograd.hpp"
#include "references/sampling.hpp"
#include "tests/conv/plain.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Case random_case(Random& random) {
    const Operation& operation = registry().operation(random.pick({"conv2d", "conv3d"}));
    const DType dtype = random.pick({DType::f16, DType::f32});
    const Layout layout = random.pick({Layout::first, Layout::last});
    return make_case(operation, operation.random_parameters(random), dtype, layout);
}

/// Compares both ends and some outputs between them.
void check_against_plain_loops(const Case& problem) {
    INFO(problem.specification());
    const Tensors inputs = real_inputs(problem);
    const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
    const Expected& y = reference.outputs.at(0);
    const Index count = problem.tensor("y").elements();
    REQUIRE(y.ranges == std::vector{IndexRange{0, count}});
    const ConvShape shape = ConvShape::of(problem);
    double worst = 0;
    for (Index draw = 0; draw < 100; ++draw) {
        const Index index = draw < 2 ? draw * (count - 1) : Noise(2).integer(draw, 0, count - 1);
        const double plain = plain_output(shape, inputs, coordinates_of(problem.tensor("y"), index));
        worst = std::max(worst, std::abs(y.values[index] - plain));
    }
    CHECK(worst < 1e-10);
}

bool covers(const std::vector<IndexRange>& ranges, Index index) {
    const auto range = std::ranges::upper_bound(ranges, index, {}, &IndexRange::end);
    return range != ranges.end() && range->begin <= index;
}

}  // namespace

TEST_CASE("a case has its derived sizes, tensors and counts") {
    const Case problem = parse_case(
        "conv3d n=2 c=6 k=4 size=5x9x11 filter=3x2x1 stride=1x2x3 pad=2:0x1x0 dilation=1x3x1 groups=2 "
        "bias=1");
    CHECK(problem.tensor("x").shape == std::vector<Index>{2, 5, 9, 11, 6});
    CHECK(problem.tensor("w").shape == std::vector<Index>{4, 3, 2, 1, 3});
    CHECK(problem.tensor("y").shape == std::vector<Index>{2, 5, 4, 4, 4});
    CHECK(problem.tensor("bias").shape == std::vector<Index>{4});
    CHECK(ConvShape::of(problem).axes[0] == ConvAxis{5, 5, 3, 1, 1, 2, 0});
    CHECK(problem.flops == 2.0 * 640 * 18);

    const Case flat = parse_case("conv2d n=1 c=3 k=5 size=8X8 filter=3 pad=1:1x1 stride=1x1 layout=first");
    CHECK(flat.specification() == "conv2d n=1 c=3 k=5 size=8 filter=3 pad=1 dtype=f32 layout=first");
    CHECK(flat.tensor("w").shape == std::vector<Index>{5, 3, 3, 3});
    CHECK(ConvShape::of(flat).axes[0] == ConvAxis{});
    CHECK_FALSE(flat.has_tensor("bias"));
}

TEST_CASE("an impossible shape is refused with its cause") {
    const auto [keys, cause] = GENERATE(table<std::string, std::string>({
        {"groups=3", "groups=3 must divide both c=4 and k=6"},
        {"size=2x8x8", "size must be one value or HxW in conv2d"},
        {"size=8x", "size must be a whole number"},
        {"size=8x2", "spans 3 in width"},
        {"dilation=4", "spans 9 in height"},
        {"stride=0", "stride must be at least 1"},
        {"pad=-1", "pad must be at least 0"},
        {"pad=1:2:3", "pad must be a whole number"},
        {"bias=2", "bias is 2"},
        {"dilation=4294967296", "overflows"},
        {"size=4294967296", "overflows"},
        {"c=1099511627776 k=1099511627776", "overflows"},
    }));
    CHECK_THROWS_WITH(parse_case("conv2d n=1 c=4 k=6 size=8 filter=3 " + keys), ContainsSubstring(cause));
}

TEST_CASE("values that fit 16-bit fixed point give exact sums and norms, up to the largest") {
    const auto [largest, unit] =
        GENERATE(table<Index, double>({{1, 1}, {8192, 0x1p-13}, {32767, 8}, {32768, 1}}));
    const std::string layout = GENERATE("first", "last");
    const std::string keys =
        GENERATE("n=2 c=9 k=17 size=5 filter=1", "n=1 c=62 k=74 groups=2 size=4 filter=3 pad=1 bias=1",
                 "n=1 c=8 k=259 size=5x9 filter=2 stride=1x2 dilation=2", "n=1 c=8 k=32 size=23 filter=1");
    const Case problem = parse_case("conv2d dtype=f32 layout=" + layout + " " + keys);
    INFO(problem.specification() << ", up to " << largest);
    const ConvShape shape = ConvShape::of(problem);
    Tensors inputs = allocate_inputs(problem);
    // Nearly all products are as large as can be, and those of a filter have one sign.
    const auto multiple = [&](Index index) {
        return unit * static_cast<double>(index % 7 == 3 ? Noise(3).integer(index, -largest, largest - 1) | 1
                                                         : largest);
    };
    for (auto& [name, tensor] : inputs) {
        const Index run = name == "w" ? shape.reduction() : tensor.elements();
        tensor.generate(
            [&](Index index) { return std::copysign(1.0, Noise(4).bell(index / run)) * multiple(index); });
    }
    CHECK(FixedPointTensor::of(inputs.at("x"), ConvIndexing::of_x(shape)).has_value() == (largest < 32768));

    const Index pixels = shape.n * shape.out_positions();
    const ConvSums sums = direct_convolution(shape, ConvCoverage(shape, {{0, pixels}}), inputs);
    Index wrong = 0;
    for (Index index = 0; const double value : sums.values)
        wrong += value != plain_output(shape, inputs, coordinates_of(problem.tensor("y"), index++));
    CHECK(wrong == 0);
    // A part of the pixels is always multiplied in f64.
    const ConvSums part = direct_convolution(shape, ConvCoverage(shape, {{0, pixels - 1}}), inputs);
    CHECK(
        std::ranges::equal(part.window_norms, std::span(sums.window_norms).first(part.window_norms.size())));
}

TEST_CASE("a tensor is in fixed point only if every element is") {
    HostTensor tensor({.dtype = DType::f32, .shape = {element_grain + 5}});
    const ConvIndexing indexing{Layout::last, 1, tensor.elements()};
    tensor.generate([](Index) { return -0.0; });
    CHECK(FixedPointTensor::of(tensor, indexing)->largest == 1);
    tensor.set(0, 96);
    for (const double last : {0x1p-9, 1.0 / 3, 0x1p21, HUGE_VAL, std::nan("")}) {
        tensor.set(tensor.elements() - 1, last);
        CHECK_FALSE(FixedPointTensor::of(tensor, indexing));
    }
    tensor.set(tensor.elements() - 1, -0x3p-8);
    const auto fixed = FixedPointTensor::of(tensor, indexing);
    REQUIRE(fixed);
    CHECK(fixed->unit == 0x1p-8);
    CHECK(fixed->largest == 96 * 256);
    CHECK(fixed->multiples.back() == -3);
}

TEST_CASE("the direct reference agrees with plain loops on random shapes") {
    Random random(Noise(7));
    for (int round = 0; round < 80; ++round) check_against_plain_loops(random_case(random));
}

TEST_CASE("the direct reference agrees with plain loops across its own tiles") {
    const std::string layout = GENERATE(" layout=first", " layout=last");
    const std::string keys = GENERATE("n=3 c=45 k=600 groups=3 size=9x10 filter=3 pad=1 bias=1",
                                      "n=1 c=2 k=2 size=25x24 filter=24x23 pad=1");
    check_against_plain_loops(parse_case("conv2d " + keys + layout));
}

TEST_CASE("Winograd agrees with the direct reference") {
    Random random(Noise(8));
    for (int checked = 0; checked < 40;) {
        const Case problem = random_case(random);
        const ConvShape shape = ConvShape::of(problem);
        const Tensors inputs = real_inputs(problem);
        INFO(problem.specification());
        if (!shape.suits_winograd()) {
            CHECK_THROWS(winograd_convolution(shape, inputs));
            continue;
        }
        const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
        CHECK(std::ranges::equal(winograd_convolution(shape, inputs), reference.outputs[0].values,
                                 [](double left, double right) { return std::abs(left - right) < 1e-10; }));
        ++checked;
    }
}

TEST_CASE("a sampled reference lists its values and bounds in memory order") {
    const std::string layout = GENERATE("first", "last");
    const Case problem =
        parse_case("conv2d n=5 c=4 k=6 groups=2 size=4x5 filter=3 pad=1 bias=1 layout=" + layout);
    const ConvShape shape = ConvShape::of(problem);
    const Tensors inputs = real_inputs(problem);
    const ConvCoverage coverage(shape, {{0, 1}, {3, 7}, {18, 63}, {99, 100}});
    const ConvSums sums = direct_convolution(shape, coverage, inputs);
    REQUIRE(total_size(coverage.elements()) == std::ssize(sums.values));
    const auto bounds = conv_bounds(shape, coverage, {&inputs.at("x"), &inputs.at("w"), &inputs.at("bias")},
                                    sums.values, sums.window_norms, {}, problem.dtype);
    const Reference whole = problem.operation->reference(problem, inputs, Noise(1));
    const Bounds whole_bounds = whole.bounds({}, whole.outputs);
    Index position = 0;
    for (const IndexRange range : coverage.elements()) {
        for (Index index = range.begin; index < range.end; ++index, ++position) {
            const double plain = plain_output(shape, inputs, coordinates_of(problem.tensor("y"), index));
            CHECK(std::abs(sums.values[position] - plain) < 1e-12);
            CHECK(std::abs(bounds[position] / whole_bounds[0][index] - 1) < 1e-5);
        }
    }
}

TEST_CASE("the sample of a large case holds its borders, ends and 2^31 boundaries") {
    const std::string layout = GENERATE("first", "last");
    const Case problem =
        parse_case("conv2d n=70 c=8 k=60 size=1000x1100 filter=3 pad=1 dtype=f16 layout=" + layout);
    REQUIRE(is_sampled(problem));
    const ConvShape shape = ConvShape::of(problem);
    const auto pixels = sample_conv_pixels(shape, problem.dtype, Noise(1));
    CHECK(total_size(pixels) * shape.k < 1 << 24);
    Index missed = 0;
    for (Index step = 0; step < 1000; ++step) {
        for (const Index pixel : {step, step * 1100, step * 1100 + 1099, Index{999} * 1100 + step})
            missed += covers(pixels, 69 * shape.out_positions() + pixel) ? 0 : 1;
    }
    CHECK(missed == 0);
    const auto elements = ConvCoverage(shape, pixels).elements();
    for (const Index index :
         {Index{1}, Index{1} << 30, Index{1} << 31, Index{1} << 32, problem.largest_tensor() - 1})
        CHECK((covers(elements, index - 1) && covers(elements, index)));
}

}  // namespace nnbench::test
