#include "reports/formats.hpp"

#include <algorithm>
#include <ranges>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <pugixml.hpp>

#include "references/algorithms.hpp"
#include "reports/comparison.hpp"
#include "reports/console.hpp"
#include "reports/merge.hpp"
#include "reports/output.hpp"
#include "reports/ranking.hpp"
#include "reports/results_json.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

std::string console_text(const ResultSet& set) {
    std::ostringstream out;
    print_results(out, set);
    return out.str();
}

ResultSet mixed_set() {
    Result rough = timed("a", "user.rough", 60);
    rough.promise.accumulate = Precision::f16;
    rough.sampled = rough.timing->noisy = true;
    Result crashed_peer = ended("a", "cudnn", Verdict::crash);
    crashed_peer.is_peer = true;
    return set_of({ended("a", "vulkan.odd", Verdict::unsupported, "needs an odd size"),
                   timed("a", "vulkan.slow", 400), ended("a", "user.wrong", Verdict::fail), rough,
                   peer("a", "torch.eager", 300), timed("a", "vulkan.fast", 100),
                   peer("a", "torch.compile", 200), crashed_peer,
                   ended("a", "user.stuck", Verdict::timeout)});
}

ResultSet shard(int index, const std::string& name) {
    ResultSet set = set_of({timed(name, "vulkan.k", 100)});
    set.shards = {{.index = index, .count = 3}};
    set.devices[0].uuid = "card " + name;
    return set;
}

std::vector<std::string> merged_devices(const ResultSet& first, const ResultSet& second) {
    const ResultSet merged = merge(std::vector<LabelledSet>{{"one", first}, {"two", second}});
    CHECK(merged.results.size() == first.results.size() + second.results.size());
    std::vector<std::string> names;
    for (const DeviceRecord& device : result_set_from_json(to_json(merged)).devices)
        names.push_back(device.name);
    return names;
}

}  // namespace

TEST_CASE("the console ranks a case, with weaker precisions apart, and diagnoses its failures") {
    const std::string text = console_text(mixed_set());
    CHECK_THAT(text, ContainsSubstring(R"(
blur/a/f16  size=8x8
  kernel                             verdict     time  TFLOPS    GB/s  roof vs peer   error
* vulkan.fast                        pass      100 µs    50.0     100   50%   2.00×    0.25
  torch.compile                      pass      200 µs    25.0    50.0   25%   1.00×          timed outside
  torch.eager                        pass      300 µs    16.7    33.3   17%   0.67×          timed outside
  vulkan.slow                        pass      400 µs    12.5    25.0   12%   0.50×    0.25
  ranked apart, at f16 precision:
* user.rough                         pass     60.0 µs    83.3     167   83%   3.33×    0.25  noisy, sampled
  user.wrong                         fail                                           1.5e+03
      the reason
      check:     real-valued (bell)
      tensor:    y: 8 of 64 elements wrong
      worst:     y[3, 7] = 2, expected 0.5, bound 0.001
      pattern:   only the last column
      smallest:  blur size=1x2
      reproduce: nnbench --case 'blur size=1x2'
)"));
    CHECK_THAT(text, ContainsSubstring("unsupported: vulkan.odd (needs an odd size)"));
    CHECK_THAT(text, ContainsSubstring("geometric mean  2.00×"));
    CHECK_THAT(text, ContainsSubstring("1 case: 5 pass, 1 fail, 1 timeout, 1 unsupported, 1 peer crash"));
}

TEST_CASE("the console only counts the built-in kernels that skip a case, if they are many") {
    Result mine = ended("a", "user.k", Verdict::unsupported, "mine");
    mine.is_user = true;
    std::vector<Result> results{timed("a", "k", 100), mine};
    for (const char* name : {"x", "y", "z"})
        results.push_back(ended("a", name, Verdict::unsupported, "theirs"));
    CHECK_THAT(console_text(set_of(results)),
               ContainsSubstring("unsupported: user.k (mine)\n  unsupported: 3 other kernels") &&
                   !ContainsSubstring("theirs"));
}

TEST_CASE("of the cases on which nothing ran, the console shows one for each reason") {
    const auto refused = [](const char* name, const char* reason) {
        return ended(name, "user.k", Verdict::unsupported, reason);
    };
    const std::string text =
        console_text(set_of({refused("first", "odd"), refused("repeat", "odd"), refused("other", "large"),
                             refused("beside", "odd"), timed("beside", "k", 100)}));
    for (const char* shown : {"blur/first", "blur/other", "blur/beside", "only in the reports", "4 cases"})
        CHECK_THAT(text, ContainsSubstring(shown));
    CHECK_THAT(text, !ContainsSubstring("blur/repeat"));
}

TEST_CASE("the console stays within its width, and passes on no control characters") {
    Result flagged = timed("a", "user." + std::string(60, 'k'), 1);
    flagged.sampled = flagged.timing->noisy = true;
    std::string reason = "\x1b[2J\xff";
    for (int word = 0; word < 60; ++word) reason += " word";
    const std::string text = console_text(set_of({flagged, ended("a", "k", Verdict::crash, reason)}));
    CHECK_THAT(text,
               ContainsSubstring("\\x1b[2J\\xff") && ContainsSubstring("impossible rate, noisy, sampled"));
    for (const auto line : std::views::split(text, '\n')) CHECK(line.size() <= console_width);
}

TEST_CASE("only a rate that the hardware cannot reach is flagged") {
    const auto is_flagged = [](const Result& result, bool cold_cache = true) {
        return has_impossible_rate(result, card(), cold_cache);
    };
    CHECK(!is_flagged(timed("a", "k", 50 / 1.3)));
    Result result = timed("a", "k", 20);
    CHECK(is_flagged(result));
    result.promise.algorithm = algorithms::winograd_f2;
    CHECK(!is_flagged(result));

    Result copy = timed("a", "k", 6);
    copy.problem.flops = 0;
    CHECK(!is_flagged(copy));
    copy.timing->median_us = 1;
    CHECK(is_flagged(copy));
    CHECK(!is_flagged(copy, false));
    copy.problem.bytes *= 1000;
    copy.timing->median_us = 6000;
    CHECK(is_flagged(copy));
    CHECK(!rates_of(copy, DeviceRecord())->roofline_share);
}

TEST_CASE("the files carry the figures and the verdicts") {
    ResultSet set = mixed_set();
    CHECK_THAT(to_csv(set),
               StartsWith("case,kernel,device,verdict,time_us,tflops,gbps,error_ratio,reason,") &&
                   ContainsSubstring("\nblur/a/f16,vulkan.fast,Card,pass,100,50,100,0.25,,99.5,100.5,3,"
                                     "0.5,true,2,torch.compile,false,,GPU,") &&
                   ContainsSubstring("\nblur/a/f16,user.wrong,Card,fail,,,,1500,the reason,"));
    CHECK_THAT(to_benchmark_json(set), ContainsSubstring(R"("name":"blur/a/f16/vulkan.fast")") &&
                                           ContainsSubstring(R"("real_time":100.0)") &&
                                           !ContainsSubstring("user.wrong"));
    CHECK_THAT(to_markdown(set),
               ContainsSubstring("| `blur/a/f16` | `vulkan.fast` | 100 µs | 50.0 | 100 | 50% | 2.00× |") &&
                   ContainsSubstring("pattern: `only the last column`"));

    pugi::xml_document junit;
    const auto count = [&](const char* name) { return junit.child("testsuites").attribute(name).as_int(); };
    REQUIRE(junit.load_string(to_junit(set, decide(set)).c_str()));
    CHECK(std::vector{count("tests"), count("failures"), count("errors")} == std::vector{9, 1, 1});
    CHECK(junit.select_node("//testsuite/@skipped").attribute().as_int() == 2);
    CHECK_THAT(junit.select_node("//testcase[@name='user.wrong']/failure").node().child_value(),
               ContainsSubstring("only the last column"));
    set.complete = false;
    REQUIRE(junit.load_string(to_junit(set, decide(set)).c_str()));
    CHECK(count("errors") == 2);
}

TEST_CASE("every output says that the device is a CPU") {
    ResultSet set = mixed_set();
    for (const bool is_cpu : {false, true}) {
        set.devices[0].is_cpu = is_cpu;
        const Scratch scratch;
        write_reports(set, scratch.path());
        for (const auto name : results_file::reports)
            CHECK(scratch.read(std::string(name)).contains("CPU") == is_cpu);
        CHECK(console_text(set).contains("CPU") == is_cpu);
    }
}

TEST_CASE("the summary of a huge run fits a GitHub comment") {
    std::vector<Result> before;
    std::vector<Result> after;
    for (int index = 0; index < 500; ++index) {
        const std::string name = std::string(100, 'n') + std::to_string(index);
        before.push_back(timed(name, "vulkan.k", 100));
        after.push_back(timed(name, "vulkan.k", 200));
        after.push_back(ended(name, "user.k", Verdict::fail, std::string(index == 0 ? 100000 : 10, '@')));
    }
    ResultSet set = set_of(after);
    set.comparison = compare(set_of(before), set, 5);
    const std::string text = to_markdown(set);
    CHECK(text.size() < 65536);
    CHECK_THAT(text, ContainsSubstring("1000 regressions") && ContainsSubstring("**fail**") &&
                         ContainsSubstring("more in report.html") && ContainsSubstring("</details>"));
}

TEST_CASE("parts of one card's work join, and all else stays side by side") {
    using Names = std::vector<std::string>;
    const Names apart{"Card [one]", "Card [two]"};
    const ResultSet first = set_of({timed("a", "vulkan.k", 100)});
    const ResultSet rest = set_of({timed("a", "hip.k", 100), timed("b", "vulkan.k", 100)});
    const auto with = [&](const auto& change) {
        ResultSet second = rest;
        change(second);
        return merged_devices(first, second);
    };
    CHECK(merged_devices(first, rest) == Names{"Card"});
    CHECK(merged_devices(shard(1, "a"), shard(2, "b")) == Names{"Card"});
    CHECK(merged_devices(first, first) == apart);
    CHECK(merged_devices(first, set_of(first.results, card("Other"))) == Names{"Card", "Other"});
    CHECK(with([](ResultSet& set) { set.devices[0].uuid = "another card"; }) == apart);
    CHECK(with([](ResultSet& set) { set.devices[0].drivers["vulkan"] = "2.0"; }) == apart);
    CHECK(with([](ResultSet& set) { set.results[0].problem.parameters["size"] = "9x9"; }) == apart);
    CHECK(with([](ResultSet& set) { set.method.cold_cache = false; }) ==
          Names{"Card [one]", "Card [two, hot cache]"});
}

TEST_CASE("peers join each commit's table, in any order") {
    const ResultSet merged =
        merge(std::vector<LabelledSet>{{"torch", set_of({peer("a", "torch.eager", 200)}, {.name = "Card"})},
                                       {"old", set_of({timed("a", "vulkan.k", 100)})},
                                       {"new", set_of({timed("a", "vulkan.k", 50)})}});
    const std::vector<PeerScore> scores = score_against_peers(rank_cases(merged));
    REQUIRE(scores.size() == 2);
    CHECK((scores[0].device->name == "Card [old]" && scores[0].best == 2));
    CHECK((scores[1].device->name == "Card [new]" && scores[1].best == 4));
    CHECK(std::ranges::count(merged.command, '\n') == 2);
}

TEST_CASE("nnbench report merges shards, and says if one is missing") {
    const Scratch scratch;
    for (const int index : {1, 2, 3})
        write_reports(shard(index, std::to_string(index)), scratch.path() / std::to_string(index));
    const Outcome partial = run_nnbench(scratch, {"report", "1", "3/results.json"});
    CHECK_THAT(partial.out, ContainsSubstring("Missing shard: 2/3."));
    for (const char* file : {"nnbench-report/summary.md", "nnbench-report/report.html"})
        CHECK_THAT(scratch.read(file), ContainsSubstring("Missing shard: 2/3."));

    Result failed_peer = ended("1", "cudnn", Verdict::fail);
    failed_peer.is_peer = true;
    write_reports(set_of({failed_peer}), scratch.path() / "peer");
    const Outcome whole = run_nnbench(scratch, {"report", "nnbench-report", "2", "peer", "--out", "all"});
    CHECK(whole.status == 0);
    CHECK_THAT(whole.out, !ContainsSubstring("Missing") && ContainsSubstring("3 cases: 3 pass, 1 peer fail"));
    CHECK(load_results(scratch.path() / "all").devices.size() == 1);

    write_reports(mixed_set(), scratch.path() / "failed");
    write_reports(set_of({}), scratch.path() / "empty");
    CHECK(run_nnbench(scratch, {"report", "failed"}).status == 1);
    CHECK(run_nnbench(scratch, {"report", "empty"}).status == 2);
    CHECK(run_nnbench(scratch, {"report"}).status == 2);
}

}  // namespace nnbench::test
