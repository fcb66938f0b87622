#include "reports/gate.hpp"

#include <pugixml.hpp>

#include "references/algorithms.hpp"
#include "reports/device_model.hpp"
#include "reports/merge.hpp"
#include "reports/output.hpp"
#include "reports/ranking.hpp"
#include "reports/results_folder.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/commands.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Stores the sets as "old" and "new", and runs `compare` on them into "gate".
void expect_comparison(const ResultSet& before, const ResultSet& after, int status,
                       const std::string& text = "", const std::vector<std::string>& options = {}) {
    const Scratch scratch;
    write_reports(before, scratch.path() / "old");
    write_reports(after, scratch.path() / "new");
    std::vector<std::string> words{"compare", "old", "new", "--out", "gate"};
    words.insert(words.end(), options.begin(), options.end());
    expect(scratch, words, status, text);
    // A CI system's test view must not be green where the status is not.
    const std::string junit = scratch.read("gate/junit.xml");
    if (status != 0) CHECK((junit.contains("<failure") || junit.contains("<error")));
}

ResultSet kept_and(std::vector<Result> others) {
    others.push_back(timed("kept", "k", 100));
    return set_of(std::move(others));
}

void expect_in_every_report(const Scratch& scratch, const std::string& folder, const std::string& text) {
    for (const auto name : results_file::reports) {
        INFO(name);
        CHECK(scratch.read(fmt::format("{}/{}", folder, name)).contains(text));
    }
}

}  // namespace

TEST_CASE("a result that passed and is gone is a regression, unless the run left it out") {
    const ResultSet before = kept_and({timed("gone", "user.k", 100)});
    const auto selected = [](Selection selection) {
        ResultSet after = kept_and({});
        after.selections = {std::move(selection)};
        return after;
    };
    expect_comparison(before, kept_and({}), 1, "missing   blur/gone/f16/user.k");
    expect_comparison(before, selected({.filters = {{"blur*"}}, .dtype = DType::f16}), 1);
    expect_comparison(before, selected({.other_shards = {"blur/third/f16"}}), 1);
    expect_comparison(before, selected({.filters = {{"*/kept/*"}}}), 0);
    expect_comparison(before, selected({.exclude = {"*/user.*"}}), 0);
    expect_comparison(before, selected({.dtype = DType::f32}), 0);
    expect_comparison(before, selected({.other_shards = {"blur/gone/f16"}}), 0);
    expect_comparison(before, kept_and({}), 0, "--allow */user.k accepts", {"--allow", "*/user.k"});
    expect_comparison(before, kept_and({}), 1, "accepts no result", {"--allow", "*/user.other"});
    expect_comparison(kept_and({ended("gone", "k", Verdict::fail), peer("gone", "cudnn", 100)}), kept_and({}),
                      0);

    ResultSet two_cards = kept_and({timed("kept", "k", 100)});
    two_cards.devices.push_back(card("Second"));
    two_cards.results[0].device = "Second";
    expect_comparison(two_cards, selected({.device = "all"}), 1);
    expect_comparison(two_cards, selected({.device = "0"}), 0);
}

TEST_CASE("a new failure is a regression, and a known one is not") {
    for (const Verdict verdict : {Verdict::fail, Verdict::crash, Verdict::timeout}) {
        const ResultSet after = kept_and({ended("a", "k", verdict)});
        expect_comparison(kept_and({}), after, 1, "broken");
        expect_comparison(kept_and({ended("a", "k", Verdict::unsupported)}), after, 1, "broken");
        expect_comparison(after, after, 0, "failing");
    }
}

TEST_CASE("a weaker promise is a regression, and a stronger one is not") {
    const ResultSet strict = set_of({timed("a", "k", 100)});
    for (const Promise& promise :
         {Promise{.accumulate = Precision::tf32}, Promise{.algorithm = algorithms::winograd_f4},
          Promise{.deterministic = false}}) {
        ResultSet weak = strict;
        weak.results[0].promise = promise;
        expect_comparison(strict, weak, 1, "weakened");
        expect_comparison(weak, strict, 0);
        expect_comparison(set_of({ended("a", "k", Verdict::fail)}), weak, 1, "weakened");
    }
    ResultSet partial = strict;
    partial.results[0].omits = {"rstd"};
    expect_comparison(strict, partial, 1, "weakened");
    expect_comparison(partial, strict, 0);
}

TEST_CASE("one run's --allow excuses nothing of another that is merged with it") {
    ResultSet lenient = set_of({ended("known", "user.k", Verdict::fail)});
    lenient.allow = {"*/user.*"};
    lenient.results[0].allowed = true;
    const ResultSet strict = kept_and({ended("new", "user.k", Verdict::fail)});
    const ResultSet before = kept_and({ended("known", "user.k", Verdict::fail)});
    expect_comparison(before, merge(std::vector<LabelledSet>{{"a", lenient}, {"b", strict}}), 1,
                      "merged runs accepts blur/known/f16/user.k");
}

TEST_CASE("a later --allow keeps the record that it changes") {
    const Scratch scratch;
    write_reports(kept_and({ended("a", "k", Verdict::fail)}), scratch.path() / "run");
    expect(scratch, {"report", "run", "--out", "run", "--allow", "*/a/*"}, 0);
    expect(scratch, {"report", "run/nnbench-previous"}, 1);
}

TEST_CASE("a result is not gone for having run under another driver") {
    const ResultSet whole = kept_and({timed("other", "k", 100)});
    ResultSet updated = set_of({timed("other", "k", 100)});
    updated.devices[0].drivers["vulkan"] = "2.0";
    const ResultSet split = merge(std::vector<LabelledSet>{{"a", kept_and({})}, {"b", updated}});
    REQUIRE(split.devices.size() == 2);
    expect_comparison(whole, split, 0);
    expect_comparison(split, whole, 0);
}

TEST_CASE("a substitute may give way to another that probes its hazard") {
    const auto substitute = [](const std::string& name, const std::string& kernel) {
        Result result = timed(name, kernel, 100);
        result.problem.stands_in_for = "blur/wide/f16";
        return kept_and({result});
    };
    expect_comparison(substitute("wide@4", "k"), substitute("wide@8", "k"), 0, "replaced");
    expect_comparison(substitute("wide@4", "k"), kept_and({timed("wide", "k", 100)}), 0, "replaced");
    expect_comparison(substitute("wide@4", "k"), substitute("wide@8", "other"), 1, "missing");
    expect_comparison(kept_and({timed("wide", "k", 100)}), substitute("wide@4", "k"), 1, "missing");
}

TEST_CASE("a fitted case is gone, and not replaced, if its hazard can no longer be tried") {
    const auto fitted = [](const std::string& name) {
        Result result = timed(name, "k", 100);
        result.problem.name = name;
        result.problem.hazard = "n > 9";
        result.problem.stands_in_for = "blur/edge";
        return kept_and({result});
    };
    ResultSet after = fitted("pairs@4");
    const auto lacking = [&](const std::string& hazard) {
        after.untried = {{"k", after.devices[0].name, "blur", {hazard}}};
        return after;
    };
    expect_comparison(fitted("wide@12"), lacking(UntriedHazards::of_row("n > 99", "wider")), 0, "replaced");
    expect_comparison(fitted("wide@12"), lacking(UntriedHazards::of_row("n > 9", "wide")), 1, "missing");
    expect_comparison(fitted("variant@12"), lacking(UntriedHazards::of_variant("n > 9")), 1, "missing");
    after.untried[0].device = "Another";
    expect_comparison(fitted("variant@12"), after, 0, "replaced");
}

TEST_CASE("every table of a merge of repeated runs answers to the baseline") {
    const ResultSet usual = set_of({timed("a", "k", 100)});
    const ResultSet slow = set_of({timed("a", "k", 200)});
    ResultSet on_other_model = usual;
    on_other_model.devices[0].name = on_other_model.results[0].device = "Another";
    for (const ResultSet& before : {usual, on_other_model}) {
        expect_comparison(before, merge(std::vector<LabelledSet>{{"1", usual}, {"2", slow}}), 1, "slower");
        expect_comparison(before, merge(std::vector<LabelledSet>{{"1", slow}, {"2", usual}}), 1, "slower");
        expect_comparison(before, merge(std::vector<LabelledSet>{{"1", usual}, {"2", usual}}), 0);
    }
}

TEST_CASE("no option changes the gate by being misread") {
    const Scratch scratch;
    write_reports(set_of({timed("a", "k", 100)}), scratch.path() / "good");
    write_reports(set_of({ended("b", "k", Verdict::fail)}), scratch.path() / "bad");
    expect(scratch, {"compare", "good", "good", "--threshold", "7,5"}, 2, "'7,5' has a separator");
    expect(scratch, {"history", "good", "--threshold", "0,5"}, 2, "'0,5' has a separator");
    for (const char* swallowed : {"bad", "bad/results.json"})
        expect(scratch, {"report", "good", "--allow", "*/old", swallowed}, 2, "put results before --allow");
}

TEST_CASE("a baseline that could hide a slowdown gives status 2") {
    const ResultSet plain = set_of({timed("a", "k", 100)});
    ResultSet untimed = plain;
    untimed.method.timed = false;
    untimed.results[0].timing.reset();
    expect_comparison(untimed, plain, 2, "--verify-only");
    expect_comparison(plain, untimed, 0, "only verdicts");
    untimed.method.timed = true;
    expect_comparison(untimed, plain, 2, "the baseline has no time");

    ResultSet on_cpu = plain;
    on_cpu.devices[0].is_cpu = true;
    expect_comparison(plain, on_cpu, 2, "a GPU and a CPU");
    expect_comparison(on_cpu, plain, 2, "a GPU and a CPU");
    ResultSet hot = plain;
    hot.method.cold_cache = false;
    expect_comparison(plain, hot, 2, "--hot");

    const auto noisy = [](ResultSet set, double median) {
        set.results[0].timing = Timing{.median_us = median, .low_us = median / 2, .high_us = median * 2};
        return set;
    };
    expect_comparison(plain, noisy(plain, 124), 0, "undecided");
    expect_comparison(plain, noisy(plain, 126), 2, "may be slower");
    expect_comparison(plain, noisy(plain, 126), 0, "undecided", {"--allow", "blur/a/f16"});
    expect_comparison(on_cpu, noisy(on_cpu, 126), 0, "undecided");
}

TEST_CASE("a killed run or a missing shard gives status 2 on either side, and its report is written") {
    const ResultSet whole = kept_and({timed("a", "k", 100)});
    ResultSet killed = kept_and({});
    killed.complete = false;
    ResultSet part = kept_and({});
    part.shards = {{.index = 1, .count = 2}};
    part.selections = {{.other_shards = {"blur/a/f16"}}};
    for (const ResultSet& partial : {killed, part}) {
        expect_comparison(whole, partial, 2, "--no-complete");
        expect_comparison(partial, whole, 2, "The baseline is not whole");
        expect_comparison(whole, partial, 0, "", {"--no-complete"});
        expect_comparison(partial, whole, 0, "", {"--no-complete"});

        const Scratch scratch;
        write_reports(partial, scratch.path() / "partial");
        expect(scratch, {"report", "partial"}, 2, "--no-complete");
        CHECK_THAT(scratch.read("nnbench-report/junit.xml"), ContainsSubstring("<error type=\"incomplete\""));
        expect(scratch, {"report", "partial", "--no-complete"}, 0);
    }
}

TEST_CASE("a recorded regression outlasts report, in place or merged") {
    const Scratch scratch;
    write_reports(set_of({timed("a", "k", 100)}), scratch.path() / "old");
    write_reports(set_of({timed("a", "k", 200)}), scratch.path() / "new");
    write_reports(set_of({peer("a", "torch.eager", 100)}), scratch.path() / "peer");
    expect(scratch, {"compare", "old", "new", "--out", "gate"}, 1);
    const auto recorded = files_in(scratch.path() / "gate");
    expect(scratch, {"report", "gate", "--out", "gate"}, 1, "1 regression");
    CHECK(files_in(scratch.path() / "gate") == recorded);
    expect(scratch, {"report", "gate", "peer"}, 1, "1 regression");

    pugi::xml_document junit;
    REQUIRE(junit.load_string(recorded.at("junit.xml").c_str()));
    CHECK_THAT(junit.select_node("//failure[@type='slower']").node().child_value(),
               ContainsSubstring("2.000×"));
    CHECK(junit.child("testsuites").attribute("skipped").empty());

    // Release 0.1.0 had the comparison in the reports alone.
    scratch.write("gate/results.json", scratch.read("new/results.json"));
    expect(scratch, {"report", "gate", "--out", "gate"}, 2, "give another --out");
    CHECK(scratch.read("gate/summary.md") == recorded.at("summary.md"));
}

TEST_CASE("an --allow accepts only what it names, in its own run, and every report says so") {
    const Scratch scratch;
    write_reports(kept_and({ended("a", "known", Verdict::fail)}), scratch.path() / "first");
    write_reports(set_of({ended("b", "known", Verdict::crash)}), scratch.path() / "second");
    expect(scratch, {"report", "first", "--allow", "*/other"}, 1);
    expect(scratch, {"report", "first", "--allow", "blur/?/f16/known", "--out", "allowed"}, 0, "(allowed)");
    expect_in_every_report(scratch, "allowed", "--allow blur");
    CHECK(!scratch.read("allowed/junit.xml").contains("<failure"));
    expect(scratch, {"report", "allowed"}, 0);
    expect(scratch, {"report", "allowed", "second"}, 1);
    for (const char* option : {"--allow", "--out"}) {
        expect(scratch, {"report", "allowed", option, ""}, 2, "the value is empty");
        expect(scratch, {"compare", "first", "first", option, ""}, 2, "the value is empty");
    }
    expect(scratch, {"report", "--out=", "allowed", "first"}, 2, "the value is empty");
    expect(scratch, {"compare", "first", "first", "--threshold", ""}, 2, "the value is empty");
    expect(scratch, {"fit", "noise", "--min-psnr", ""}, 2, "the value is empty");
}

TEST_CASE("an impossible rate is not ranked, and fails the gate") {
    const ResultSet set = set_of({timed("a", "user.replay", 1), timed("a", "honest", 100)});
    const Ranking ranking = rank_cases(set).at(0);
    CHECK((ranking[0].result->kernel == "honest" && ranking[0].is_best));
    CHECK((ranking[1].has_impossible_rate && !ranking[1].is_best && !ranking[1].rates));
    const Scratch scratch;
    write_reports(set, scratch.path() / "run");
    expect(scratch, {"report", "run"}, 1, "user.replay has an impossible rate");
    expect(scratch, {"compare", "run", "run"}, 1, "user.replay has an impossible rate");
    expect(scratch, {"report", "run", "--allow", "*/user.replay"}, 0);
    CHECK(decide(set_of({timed("a", "k", 0)})).exit_status() == 1);
    CHECK(decide(kept_and({peer("a", "torch.eager", 1)})).exit_status() == 0);
}

TEST_CASE("an honest kernel has no impossible rate") {
    const auto at_the_roof = [](const char* specification, double flops_share, double bytes_share) {
        Result result = timed("a", "k", 1);
        result.problem = record_of(parse_case(specification));
        result.timing->median_us =
            std::max(result.problem.flops * flops_share / 100e6, result.problem.bytes * bytes_share / 1e6);
        return result;
    };
    // It reads one input in 64; and one tap in 49 is not padding.
    CHECK(!has_impossible_rate(
        at_the_roof("conv2d n=64 c=256 k=8 size=256 filter=1 stride=8 dtype=f16", 1, 1 / 60.0), card(),
        true));
    const char* padded = "conv2d n=65536 c=1024 k=1024 size=1 filter=7 pad=3 dtype=f16";
    CHECK(!has_impossible_rate(at_the_roof(padded, 1 / 49.0, 1), card(), true));
    CHECK(has_impossible_rate(at_the_roof(padded, 1 / 200.0, 1), card(), true));

    // A CPU whose probes had to wait for other programs.
    const DeviceRecord busy{.is_cpu = true, .limits = {{"vulkan", {.copy_gbps = 0.05, .f32_tflops = 1e-4}}}};
    Result result = timed("a", "k", 50'000);
    CHECK(!has_impossible_rate(result, busy, true));
    result.timing->median_us = 10;
    CHECK(has_impossible_rate(result, busy, true));
}

TEST_CASE("skipped rows, untried hazards and a CPU's blindness to races reach every report") {
    ResultSet set = set_of({timed("a", "user.k", 100)});
    set.devices[0].is_cpu = true;
    set.skipped = {{"model.log", "eight bit floats", 3}};
    set.untried = {{"user.k", "Card", "blur", {"a ragged last tile"}, true}};
    const Scratch scratch;
    write_reports(set, scratch.path() / "run");
    write_reports(set_of({peer("a", "torch.eager", 100)}), scratch.path() / "peer");
    for (const char* text :
         {"skipped 3: eight bit floats", "a ragged last tile", "proves little about races"}) {
        expect(scratch, {"report", "run", "peer"}, 0, text);
        expect_in_every_report(scratch, "nnbench-report", text);
    }
}

TEST_CASE("peers and shards join a card that RADV and HIP name differently") {
    const std::string radv = "AMD Radeon RX 7900 XTX (RADV NAVI31)";
    for (const char* hip : {"Radeon RX 7900 XTX", "AMD Radeon RX 7900 XTX", "AMD Radeon RX 7900 XTX #2"}) {
        ResultSet first = set_of({timed("a", "k", 100)}, card(radv));
        ResultSet second = set_of({timed("b", "k", 100)}, card(hip));
        first.shards = {{.index = 1, .count = 2}};
        second.shards = {{.index = 2, .count = 2}};
        const ResultSet torch = set_of({peer("a", "torch.eager", 200)}, card(hip));
        CHECK(merge(std::vector<LabelledSet>{{"1", first}, {"2", second}, {"torch", torch}}).devices.size() ==
              1);
    }
    CHECK(!is_same_model(radv, "Radeon RX 7900 XT"));
    CHECK(!is_same_model("AMD Radeon Graphics (RADV GFX1151)", "AMD Radeon Graphics (RADV RENOIR)"));
}

}  // namespace nnbench::test
