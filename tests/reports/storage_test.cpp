#include <cmath>
#include <fstream>
#include <limits>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/random.hpp"
#include "references/algorithms.hpp"
#include "reports/journal.hpp"
#include "reports/output.hpp"
#include "reports/results_json.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string stored_version_1() {
    return read_file(source_folder() / "tests/reports/version-1/results.json", 1 << 20);
}

std::string edited(std::string text, std::string_view from, std::string_view to) {
    return text.replace(text.find(from), from.size(), to);
}

std::string refusal_of(const std::string& text) {
    const Scratch scratch;
    try {
        load_results(scratch.write("results.json", text));
    } catch (const RequestError& error) {
        CHECK_THAT(error.what(), ContainsSubstring(scratch.path().string()));
        return error.what();
    }
    return "accepted";
}

}  // namespace

TEST_CASE("a result keeps NaN, infinities and any bytes through JSON") {
    Result result = ended("a", "vulkan.k", Verdict::fail);
    result.error_ratio = std::numeric_limits<double>::infinity();
    result.failure->worst->value = std::nan("");
    result.failure->worst->expected = -*result.error_ratio;
    result.failure->worst->bound = 0.1 + 0.2;
    const Result copy = result_from_json(to_json(result));
    CHECK(copy.error_ratio == result.error_ratio);
    CHECK(std::isnan(copy.failure->worst->value));
    CHECK(copy.failure->worst->expected == -*result.error_ratio);
    CHECK(copy.failure->worst->bound == 0.1 + 0.2);

    Random random(Noise(1));
    for (int trial = 0; trial < 500; ++trial) {
        result.reason.clear();
        for (int piece = 0; piece < 6; ++piece) {
            result.reason += random.pick<std::string_view>({"\n", "\"", "µ", "😀", "\uF7E9", "\xEF\x9F",
                                                            "\xED\xA0\x80", "\xC0\x80", "\xF4\x90\x80\x80"});
            if (random.chance(0.5)) result.reason += static_cast<char>(random.integer(0, 255));
        }
        const std::string line = to_json(result);
        REQUIRE(!line.contains('\n'));
        REQUIRE(result_from_json(line).reason == result.reason);
    }
}

TEST_CASE("the stored version-1 file is read, and written back with every field") {
    const ResultSet set = load_results(source_folder() / "tests/reports/version-1");
    CHECK(set.seed == std::numeric_limits<std::uint64_t>::max());
    CHECK(!set.method.cold_cache);
    CHECK(set.shards == std::vector<Shard>{{.index = 2, .count = 3, .case_list = "00c0ffee00c0ffee"}});
    CHECK(set.devices.at(0).limits.at("vulkan").f16_matrix_tflops == 100);
    REQUIRE(set.results.size() == 3);
    CHECK(set.results[0].id() == "blur/wide/f16/last/vulkan.tiled");
    CHECK(set.results[0].promise == Promise{Precision::f16, algorithms::winograd_f2, false});
    CHECK(set.results[0].timing->remeasured_us == std::vector{100.5});
    CHECK(std::isnan(set.results[1].failure->worst->value));
    CHECK(set.results[2].timed_outside);
    // The file tells a user's kernel only by its name.
    CHECK(!set.results[0].is_user);
    CHECK(set.results[1].is_user);
    std::string written = to_json(set);
    for (const char* flag : {"false", "true", "false"})
        written = edited(written, std::string("\"is_user\":") + flag + ",", "");
    for (int result = 0; result < 3; ++result)
        written = edited(written, R"(,"factors":"f32","intermediates":"f32")", "");
    CHECK(written == stored_version_1());
}

TEST_CASE("a file that cannot be trusted is refused with the cause") {
    const std::string good = stored_version_1();
    CHECK(refusal_of(edited(good, "\"seed\"", "\"later\": [1], \"seed\"")) == "accepted");
    CHECK_THAT(refusal_of(edited(good, "\"format_version\": 1", "\"format_version\": 2")),
               ContainsSubstring("version 2 is newer"));
    for (std::size_t length = 0; length + 2 < good.size(); length += 97)
        CHECK_THAT(refusal_of(good.substr(0, length)), ContainsSubstring("truncated"));
    for (const std::string& foreign : {std::string(R"({"benchmarks": []})"), std::string("3"),
                                       std::string(100000, '[') + std::string(100000, ']')})
        CHECK_THAT(refusal_of(foreign), ContainsSubstring("not an nnbench results file"));
    CHECK_THAT(refusal_of(edited(good, "\"median_us\":100.0", "\"median_us\":\"soon\"")),
               ContainsSubstring("results: 0: timing: median_us: expected a number"));
    CHECK_THAT(refusal_of(edited(good, "\"kernel\"", "\"colonel\"")), ContainsSubstring("\"kernel\""));
    CHECK_THAT(refusal_of(edited(good, "\"pass\"", "\"fine\"")), ContainsSubstring("fine"));
    CHECK_THAT(refusal_of(edited(good, "\"name\":\"Card\"", "\"name\":\"X\"")), ContainsSubstring("device"));
    CHECK_THAT(refusal_of(edited(good, "\"index\":2", "\"index\":4")), ContainsSubstring("shard"));
    CHECK_THROWS_WITH(load_results("no-such-folder"), ContainsSubstring("no-such-folder"));
}

TEST_CASE("the journal holds every finished result at every moment") {
    const Scratch scratch;
    write_reports(set_of({timed("earlier", "vulkan.k", 1)}), scratch.path());
    scratch.write("notes.txt", "the user's");
    const auto side_file = scratch.path() / results_file::journal;

    Journal journal(scratch.path());
    ResultSet set = set_of({});
    journal.record(set);
    for (const auto report : results_file::reports) CHECK(!exists(scratch.path() / report));
    CHECK(scratch.read("notes.txt") == "the user's");
    set.complete = false;
    const auto matches_disk = [&] { return to_json(load_results(scratch.path())) == to_json(set); };
    for (int count = 0; count < 30; ++count) {
        REQUIRE(matches_disk());
        if (count == 10) set.devices.push_back(card("Second"));
        if (count == 20) set.results.insert(set.results.begin(), timed("inserted", "vulkan.k", 1));
        set.results.push_back(timed(std::to_string(count), "vulkan.k", 1));
        journal.record(set);
    }

    int rewrites = 0;
    for (int count = 30; count < 1000; ++count) {
        set.results.push_back(timed(std::to_string(count), "vulkan.k", 1));
        journal.record(set);
        rewrites += exists(side_file) ? 0 : 1;
    }
    CHECK(rewrites < 100);

    // What a kill can leave: a line that results.json holds too, and half a line.
    std::ofstream(side_file, std::ios::app) << "0 " << to_json(set.results[0]) << '\n'
                                            << set.results.size() << " {\"api\":";
    CHECK(matches_disk());

    set.complete = true;
    write_reports(set, scratch.path());
    CHECK(!exists(side_file));
    CHECK(matches_disk());
}

}  // namespace nnbench::test
