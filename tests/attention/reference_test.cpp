#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "references/attention/row_list.hpp"
#include "tests/attention/simulation.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// The outputs that some trial finds wrong.
std::set<Part> wrong_outputs(const Case& problem, const Flash& how, const Promise& promise = {}) {
    std::set<Part> wrong;
    for (const Trial& trial : problem.operation->trials(problem, promise)) {
        const TrialJudge judge(problem, promise, trial);
        wrong.merge(judge.wrong_parts(simulate(problem, judge.inputs(), how)));
    }
    return wrong;
}

TEST_CASE("right ways to round pass every trial") {
    const std::string keys = GENERATE("heads=4 kv_heads=2 queries=9 keys=70 dim=24 causal=bottom-right",
                                      "heads=1 queries=1 keys=3000 dim=8 scale=1",
                                      "heads=1 queries=40 keys=33 dim=1 causal=top-left scale=1e-6",
                                      "heads=2 queries=5 keys=2 dim=130 scale=1000");
    const std::string dtype = GENERATE("f16", "bf16", "f32");
    const Case problem = parse_case("attention batch=1 " + keys + " dtype=" + dtype);
    INFO(problem.specification());
    CHECK(wrong_outputs(problem, {.tile = 1}).empty());
    CHECK(wrong_outputs(problem, {.truncates = true}).empty());
    CHECK(wrong_outputs(problem, {.truncates = true, .sums_rounded = true}).empty());
    CHECK(wrong_outputs(problem, {.tile = 1 << 20, .divides_first = true}).empty());
}

TEST_CASE("scores may be rounded only under a promise that says so") {
    const DType dtype = GENERATE(DType::f16, DType::bf16);
    const Case problem = parse_case("attention batch=1 heads=2 queries=8 keys=100 dim=64 dtype=" +
                                    std::string(to_string(dtype)));
    CHECK(wrong_outputs(problem, {.scores = dtype}).contains({"o", 0}));
    CHECK(wrong_outputs(problem, {.scores = dtype}, {.intermediates = parse_precision(to_string(dtype))})
              .empty());
}

TEST_CASE("any 16 keys that are lost show in o, in a single row") {
    const auto [keys, dim] = GENERATE(table<Index, Index>({{200, 1}, {1248 * 2, 2}, {1248 * 16, 16}}));
    const Case problem =
        parse_case("attention batch=1 heads=1 queries=1 dtype=bf16 keys=" + std::to_string(keys) +
                   " dim=" + std::to_string(dim));
    std::set<Index> unseen;
    for (Index first = 0; first + 16 <= keys; first += round_up(keys / 12, 16)) unseen.insert(first);
    for (const Trial& trial : trials_named(problem, {}, "marks")) {
        const TrialJudge judge(problem, {}, trial);
        std::erase_if(unseen, [&](Index first) {
            return judge.wrong_parts(simulate(problem, judge.inputs(), {.lost_keys = {first, first + 16}}))
                .contains({"o", 0});
        });
    }
    CAPTURE(unseen);
    CHECK(unseen.empty());
}

TEST_CASE("a row with no key gives zeros and either infinity") {
    const Case problem = parse_case("attention batch=1 heads=1 queries=3 keys=1 dim=2 causal=bottom-right");
    const Tensors inputs = problem.operation->make_inputs(problem, {"real"}, Noise(1));
    const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
    const Expected& lse = reference.outputs.at(1);
    REQUIRE(lse.alternatives.size() == 2);
    for (const Alternative& other : lse.alternatives) {
        CHECK(other.value == HUGE_VAL);
        CHECK(lse.values[other.position] == -HUGE_VAL);
        CHECK(reference.outputs[0].values[2 * other.position] == 0);
    }
    CHECK(reference.outputs[0].values[4] == inputs.at("v")[0]);
}

TEST_CASE("a sample's rows lie where its ranges say") {
    const attention::Shape shape(parse_case("attention batch=3 heads=4 kv_heads=2 queries=10 keys=1 dim=1"));
    const attention::RowList list(shape, {{1, 3}, {5, 6}, {8, 12}, {29, 30}});
    const auto elements = [](const std::vector<IndexRange>& ranges) {
        std::vector<Index> all;
        for (const auto [begin, end] : ranges) {
            for (Index at = begin; at < end; ++at) all.push_back(at);
        }
        return all;
    };
    std::vector<Index> in_o(list.size(), -1);
    std::vector<Index> in_lse(list.size(), -1);
    list.for_each_block(3, [&](Index key_head, const std::vector<attention::Row>& rows) {
        for (const attention::Row& row : rows) {
            in_o[row.position] = row.start;
            in_lse[row.lse_position] = (2 * key_head + row.start % 2) * 10 + row.query;
        }
    });
    CHECK(list.size() == 32);
    CHECK(in_o == elements(list.o_ranges()));
    CHECK(in_lse == elements(list.lse_ranges()));
}

TEST_CASE("a case has one id, counts only admitted pairs, and refuses bad keys") {
    const auto with = [](const std::string& keys) {
        return parse_case("attention batch=1 heads=6 dim=16 " + keys);
    };
    CHECK(with("queries=2 keys=3 kv_heads=6 scale=0.25").id() == with("queries=2 keys=3 scale=AUTO").id());
    const auto pairs = [&](const std::string& keys) { return with(keys).flops / (4 * 6 * 16); };
    CHECK(pairs("queries=3 keys=5") == 15);
    CHECK(pairs("queries=3 keys=5 causal=top-left") == 1 + 2 + 3);
    CHECK(pairs("queries=3 keys=5 causal=bottom-right") == 3 + 4 + 5);
    CHECK(pairs("queries=4 keys=2 causal=top-left") == 1 + 2 + 2 + 2);
    CHECK(pairs("queries=4 keys=2 causal=bottom-right") == 1 + 2);
    CHECK_THROWS_WITH(with("queries=1 keys=1 kv_heads=4"),
                      ContainsSubstring("kv_heads (4) must divide heads (6)"));
    CHECK_THROWS_WITH(with("queries=1 keys=1 causal=1"), ContainsSubstring("top-left"));
    CHECK_THROWS_WITH(with("queries=1 keys=1 scale=0"), ContainsSubstring("scale"));
}

}  // namespace
}  // namespace nnbench::test
