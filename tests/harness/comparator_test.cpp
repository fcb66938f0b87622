#include "harness/verify/comparator.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "harness/core/random.hpp"
#include "harness/verify/pattern.hpp"

namespace nnbench {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A right answer of small integers, each with a bound of 0.5, for a test to spoil.
struct Answer {
    explicit Answer(std::vector<Index> shape, DType dtype = DType::f32)
        : tensor({"y", Role::output, dtype, std::move(shape), {"row", "column"}}) {
        tensor.generate([](Index index) { return 1 + index % 7; });
        expected = {"y", {{0, tensor.elements()}}, HostArray<double>(tensor.elements())};
        tensor.load(0, expected.values);
        bounds.assign(tensor.elements(), 0.5F);
    }

    [[nodiscard]] Snapshot snapshot() const {
        Snapshot copy(tensor.spec());
        std::memcpy(&copy.with_guards()[guard_bytes], tensor.bytes().data(), tensor.bytes().size());
        return copy;
    }

    [[nodiscard]] Errors compare() const { return compare_elements(snapshot(), expected, bounds); }

    /// Replaces the elements at which `where` holds, and gives the pattern's two findings.
    std::string diagnose(const std::function<bool(Index row, Index column)>& where,
                         const std::function<double(Index)>& value) {
        const Index columns = tensor.spec().shape[1];
        for (Index index = 0; index < tensor.elements(); ++index) {
            if (where(index / columns, index % columns)) tensor.set(index, value(index));
        }
        const Snapshot actual = snapshot();
        Pattern pattern(actual, nullptr);
        compare_elements(actual, expected, bounds,
                         [&](const WrongElement& element) { pattern.add(element); });
        return pattern.values() + "|" + pattern.places();
    }

    HostTensor tensor;
    Expected expected;
    std::vector<float> bounds;
};

TEST_CASE("the worst ratio is the largest of all, in whichever stretch it lies") {
    Answer answer({8, element_grain});
    const Noise noise(GENERATE(1U, 2U, 3U));
    double largest = 0;
    for (Index index = 0; double& expected : answer.expected.values) {
        expected += noise.uniform(index, -0.25, 0.25);
        answer.bounds[index] = static_cast<float>(noise.uniform(~index, 0.3, 0.4));
        largest = std::max(largest, std::abs(answer.tensor[index] - expected) / answer.bounds[index]);
        ++index;
    }
    CHECK(answer.compare().worst_ratio == largest);
}

TEST_CASE("an error that is one step past its bound is wrong, after others that are on theirs") {
    Answer answer({3, element_grain});
    for (double& expected : answer.expected.values) expected += 0.5;
    CHECK(answer.compare().wrong == 0);
    answer.expected.values.back() = std::nextafter(answer.expected.values.back(), infinity);
    CHECK(answer.compare().wrong == 1);
}

TEST_CASE("an infinite bound does not excuse a finite answer to an infinite value") {
    Answer answer({3, element_grain});
    answer.expected.values.front() += 0.1;
    const Index index = GENERATE(Index{1000}, 3 * element_grain - 1);
    answer.expected.values[index] = infinity;
    answer.bounds[index] = std::numeric_limits<float>::infinity();
    CHECK(answer.compare().wrong == 1);
}

TEST_CASE("one wrong element is found wherever it lies") {
    Answer answer({3, 50'001}, GENERATE(DType::f16, DType::f32));
    CHECK(answer.compare().wrong == 0);
    CHECK(answer.compare().worst_ratio == 0);
    for (const Index index :
         {Index{0}, Index{511}, Index{512}, element_grain - 1, element_grain, answer.tensor.elements() - 1}) {
        for (const double value : {-1.0, not_a_number, infinity, -infinity}) {
            answer.tensor.set(index, value);
            const Errors errors = answer.compare();
            REQUIRE(errors.wrong == 1);
            CHECK(errors.worst->coordinates == std::vector{index / 50'001, index % 50'001});
            CHECK(errors.worst_ratio > 1);
        }
        answer.tensor.set(index, answer.expected.values[index]);
    }
}

TEST_CASE("each element is held to its own bound") {
    Answer answer({2, 4});
    answer.tensor.set(0, 1.5);
    answer.tensor.set(5, 6.25);
    CHECK(answer.compare().wrong == 0);
    CHECK(answer.compare().worst_ratio == 1);
    answer.bounds[5] = 0.125F;
    CHECK(answer.compare().wrong == 1);
    CHECK(answer.compare().worst_ratio == 2);
    CHECK(answer.compare().worst->bound == 0.125);
}

TEST_CASE("with no bounds, one bit is an error") {
    Answer answer({2, 4});
    answer.bounds.clear();
    CHECK(answer.compare().wrong == 0);
    answer.tensor.set(0, std::nextafter(1.0F, 2.0F));
    CHECK(answer.compare().wrong == 1);
}

TEST_CASE("a broken reference or bound fails rather than passes") {
    Answer answer({2, 4});
    answer.expected.values[1] = not_a_number;
    answer.tensor.set(2, 99);
    answer.bounds[2] = std::numeric_limits<float>::quiet_NaN();
    CHECK(answer.compare().wrong == 2);
}

TEST_CASE("either side of a kink is right, and nothing between") {
    Answer answer({2, 4});
    answer.expected.alternatives = {{1, 10}};
    answer.tensor.set(1, 10.25);
    CHECK(answer.compare().wrong == 0);
    answer.tensor.set(1, 6);
    answer.tensor.set(2, 10);
    CHECK(answer.compare().wrong == 2);
}

TEST_CASE("infinity is right only where the true result overflows") {
    Answer answer({1, 3}, DType::f16);
    answer.expected.values = {1e6, -1e6, 60'000};
    answer.tensor.generate([](Index) { return infinity; });
    CHECK(answer.compare().wrong == 2);
}

TEST_CASE("what a sampled reference leaves out must still be written") {
    Answer answer({1, 100});
    answer.expected = {"y", {{0, 2}, {98, 100}}, {1, 2, 1, 2}};
    answer.tensor.set(50, 1234);
    CHECK(answer.compare().wrong == 0);
    CHECK(answer.compare().checked == 4);
    answer.tensor.set(60, not_a_number);
    answer.tensor.set(99, 5);
    CHECK(answer.compare().wrong == 2);
}

TEST_CASE("the pattern says where the wrong elements lie, and what they hold") {
    Answer answer({20, 37});
    const auto scrambled = [](Index index) { return Noise(1).uniform(index, 20, 90); };
    SECTION("one column") {
        CHECK(answer.diagnose([](Index, Index column) { return column == 36; }, scrambled) ==
              "|only the last column");
    }
    SECTION("a tail") {
        CHECK(answer.diagnose([](Index, Index column) { return column >= 32; }, [](Index) { return 0; }) ==
              "zero|only the last 5 columns");
    }
    SECTION("an axis with an irregular plural") {
        answer.tensor = HostTensor({"y", Role::output, DType::f32, {20, 37}, {"query", "batch"}});
        answer.tensor.generate([&](Index index) { return answer.expected.values[index]; });
        CHECK(answer.diagnose([](Index row, Index column) { return row < 4 && column >= 32; }, scrambled) ==
              "|only the first 4 queries, the last 5 batches");
    }
    SECTION("a stride") {
        CHECK(answer.diagnose([](Index row, Index) { return row % 4 == 3; }, scrambled) ==
              "|only rows 3 to 19 in steps of 4");
    }
    SECTION("the borders") {
        CHECK(answer.diagnose([](Index row, Index column) { return row == 0 || column == 36; }, scrambled) ==
              "|only at the borders: a first or last row or column");
    }
    SECTION("a factor") {
        CHECK(answer.diagnose([](Index, Index) { return true; },
                              [](Index index) { return 2 + index % 7 * 2; }) ==
              "2 times the expected value|every element");
    }
    SECTION("no pattern") {
        CHECK(answer.diagnose(
                  [](Index row, Index column) { return Noise(2).integer(row * 37 + column, 0, 9) == 0; },
                  scrambled) == "|");
    }
}

}  // namespace
}  // namespace nnbench
