// Shape lists as people really have them: in scripts, in quotes, cut short, or with one problem too large.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/suites/case_lists.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Batches = std::vector<std::string>;
using Reasons = std::map<std::string, Index>;

CaseList list_in(const std::string& text) {
    return read_case_file(Scratch().write("list", text), registry());
}

Batches batches_of(const CaseList& list) {
    Batches batches;
    for (const CaseRequest& request : list.requests) batches.push_back(request.cells.at("n"));
    return batches;
}

TEST_CASE("MIOpenDriver commands are found however a script or a note holds them") {
    const std::string form = GENERATE(
        "MIOpenDriver {} && ./MIOpenDriver {}", "MIOpenDriver {};MIOpenDriver {};",
        "MIOpenDriver {}>a 2>&1 || MIOpenDriver {} &",
        "(cd bin; ./MIOpenDriver {})\nlog=$(./MIOpenDriver {})",
        "MIOpenDriver {}\n'/my tools/MIOpenDriver' {}",
        "MIOpenDriver {}\n\"C:\\my tools\\MIOpenDriver.exe\" ^\r\n {}",
        "MIOpenDriver {}\n# A=1 \\\nMIOpenDriver {}",
        "MIOpenDriver {} # or MIOpenDriver conv -n 9 \\\nMIOpenDriver {}",
        "\"MIOpenDriver {}\"\n\"MIOpenDriver {}\"", "[\"MIOpenDriver {}\", \"MIOpenDriver {}\\n\"]",
        "Don't run `MIOpenDriver {}`\n`MIOpenDriver {}` is slow", "D=bin/MIOpenDriver\n$D {}\n\"${{D}}\" {}",
        "{}\n{}\n", "MIOpenDriver {} -C \"my cache\" '-#' 1 -\\$ 0\nMIOpenDriver\\\n {}",
        "Running MIOpenDriver conv with -F 1\nMIOpenDriver {}\nMIOpenDriver conv returned -1\nMIOpenDriver "
        "{}",
        "MIOpenDriver {}\x1b[0m\nMIOpenDriver\u00a0{}",
        "MIOpenDriver {}MIOpen(HIP): Command ./MIOpenDriver {}\n",
        "we built MIOpenDriver and ran MIOpenDriver {}\r\xef\xbb\xbf# MIOpenDriver conv -n 9\rMIOpenDriver "
        "{}");
    CAPTURE(form);
    const CaseList list = list_in(fmt::format(fmt::runtime(form), "conv -F 1 -n 11", "convfp16 -F 1 -n 12"));
    CHECK(batches_of(list) == Batches{"11", "12"});
    CHECK(list.skipped.empty());
}

TEST_CASE("a log's unfinished line gives no case, wherever it was cut") {
    const std::string prefix =
        GENERATE("MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver ", "MIOpenDriver ");
    const auto arguments = [](int batch) {
        return fmt::format(
            "conv -n {} -c 4 -H 16 -W 16 -k 8 -y 1 -x 1 -p 0 -q 0 -u 1 -v 1 -l 1 -j 1 -m conv -g 1 -F 1 -t 1",
            batch);
    };
    const std::string start = prefix + arguments(1) + "\n" + prefix;
    const std::string last = arguments(22);
    for (std::size_t length = 4; length < last.find("-F") + 2; ++length) {
        CAPTURE(last.substr(0, length));
        const CaseList list = list_in(start + last.substr(0, length));
        CHECK(batches_of(list) == Batches{"1"});
        CHECK(list.skipped == Reasons{{"line 2 is cut short", 1}});
    }
    CHECK(batches_of(list_in(start + last)) == Batches{"1", "22"});
}

TEST_CASE("a log may have zero bytes, but no part in UTF-16") {
    const std::string line = "MIOpenDriver conv -F 1 -n 3\n";
    CHECK(batches_of(list_in(line + std::string(9, '\0') + "MIOpenDriver conv -F 1 -n 4\n")) ==
          Batches{"3", "4"});
    std::string mixed = line;
    for (const char letter : line) mixed += {letter, '\0'};
    CHECK_THROWS_WITH(list_in(mixed), Catch::Matchers::ContainsSubstring("is not UTF-8"));
}

TEST_CASE("a typed list needs no last newline") {
    CHECK(batches_of(list_in("MIOpenDriver conv -n 1 -g 1 -F 1 -t 1\nMIOpenDriver conv -n 2")) ==
          Batches{"1", "2", "2", "2"});
}

TEST_CASE("short flags that change a MIOpenDriver problem are not passed over") {
    const auto [flags, reason] = GENERATE(table<std::string, std::string>({
        {"-U fp8", "tensors cast to another data type"},
        {"-R bf8", "tensors cast to another data type"},
        {"-T fp8", "tensors cast to another data type"},
        {"-Z 1", "vectorised tensors"},
        {"-L 4", "vectorised tensors"},
        {"-r 1", "padding with another value than 0"},
        {"-n 99999999 -c 99999999", "too large for any device"},
        {"-u 4294967296", "too large for any device"},
    }));
    const CaseList list =
        list_in("MIOpenDriver conv -F 1 -n 1 -U -1\nMIOpenDriver convfp16 -F 1 " + flags + "\n");
    CHECK(batches_of(list) == Batches{"1"});
    CHECK(list.skipped == Reasons{{reason, 1}});
    CHECK_THROWS_WITH(list_in("MIOpenDriver conv -batchsize 2\n"),
                      Catch::Matchers::ContainsSubstring("'-batchsize'"));
}

TEST_CASE(
    "a problem too large for the device is skipped in another program's list, and refused in the user's "
    "own") {
    const Scratch folder;
    folder.write("log", "MIOpenDriver conv -n 1 -F 1\nMIOpenDriver conv -n 8192 -c 512 -H 999 -W 999 -F 1\n");
    folder.write("batch", "--stag=abx mb1ic3ih8oc3kh1 mb8192ic512ih999oc3kh1\n");
    for (const std::string file : {"log", "batch"}) {
        const Outcome listed = run_nnbench(folder, {"list", "--cases", file});
        CHECK(listed.status == 0);
        CHECK((listed.out.contains("conv2d/n1-") && !listed.out.contains("n8192")));
        CHECK(listed.err.contains(file + ": skipped 1: too large for"));
    }
    folder.write("own.csv", "op,n,c,k,size,filter\nconv2d,1|8192,512,3,999,1\n");
    CHECK(run_nnbench(folder, {"list", "--cases", "own.csv"}).status == 2);
}

TEST_CASE("an included batch file may start with a byte order mark") {
    const Scratch folder;
    folder.write("shapes", "\xef\xbb\xbfmb7ic1ih4oc1kh1\r\n");
    CHECK(batches_of(read_case_file(folder.write("all", "--batch=shapes"), registry())) == Batches{"7"});
}

}  // namespace
}  // namespace nnbench::test
