#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/suites/case_lists.hpp"
#include "harness/suites/selection.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Lines = std::vector<std::string>;
using Skips = std::map<std::string, Index>;

Lines specifications(const std::string& path) {
    Lines found;
    for (const auto& [problem, origin] : select_cases({.files = {path}}, registry()).cases)
        found.push_back(problem.specification());
    return found;
}

std::string repeated(const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

}  // namespace

TEST_CASE("a MIOpenDriver line gives its convolution") {
    const auto [line, expected] = GENERATE(table<std::string, std::string>({
        {"MIOpenDriver conv", "conv2d n=100 c=3 k=32 size=32 filter=3 dtype=f32 layout=first"},
        {"MIOpen(HIP): Command [Log] ./bin/MIOpenDriver convfp16 -n 2 -c 8 -H 9 -W 10 -k 4 -y 3 -x 5 -p 1 -q "
         "2 -u 2 "
         "-v 1 -l 1 -j 2 --conv_stride_d 0 -m conv -g 2 -b 1 -F 1 -t 1\r",
         "conv2d n=2 c=8 k=4 size=9x10 filter=3x5 stride=2x1 pad=1x2 dilation=1x2 groups=2 bias=1 dtype=f16 "
         "layout=first"},
        {"C:\\bin\\MIOpenDriver.exe conv \\\n -_ 3 -! 9 -@ 2 -$ 1 -# 2 -^ 3 --batchsize 1 -I NDHWC \\\n"
         "--fil_layout ndhwc -O NDHWC 2>&1 | tee log",
         "conv3d n=1 c=3 k=32 size=9x32x32 filter=2x3x3 stride=2x1x1 pad=1x0x0 dilation=3x1x1 dtype=f32 "
         "layout=last"},
        {"MIOpenDriver conv -H 8 -W 9 -y 5 -x 5 -u 2 -v 2 -z same",
         "conv2d n=100 c=3 k=32 size=8x9 filter=5 stride=2 pad=1x2 dtype=f32 layout=first"},
        {"MIOpenDriver conv -p 1 -z valid -g 0",
         "conv2d n=100 c=3 k=32 size=32 filter=3 dtype=f32 layout=first"},
        {"MIOpenDriver conv -l 2 -j 2 -z same",
         "conv2d n=100 c=3 k=32 size=32 filter=3 dilation=2 dtype=f32 layout=first"},
    }));
    CHECK(specifications(Scratch().write("log", "other text\n" + line + "\n")).at(0) == expected);
}

TEST_CASE("what cannot be run from a MIOpenDriver log is counted") {
    const Scratch folder;
    const CaseList list = read_case_file(folder.write("log", repeated("MIOpenDriver conv -F 1\n", 3) + R"(
        # MIOpenDriver conv -n 7
        we ran MIOpenDriver on two cards
        MIOpenDriver softmax -F 2 -m 0
        MIOpenDriver softmax -F 1
        MIOpenDriver conv -F 1 -n 1 --time 1 --groups 3
        MIOpenDriver gemm -B 1
        MIOpenDriver convint8 -n 1
        MIOpenDriver convfp16 --in_cast_type fp8
        MIOpenDriver conv --in_layout NHWC
        MIOpenDriver conv -I CHWN -f CHWN -O CHWN
        MIOpenDriver pool -M 0)"),
                                         registry());
    REQUIRE(list.requests.size() == 2);
    CHECK(list.requests[1].origin.ends_with("log:9"));
    CHECK(list.skipped == Skips{{"a repeat, merged with its first mention", 2},
                                {"the backward pass of softmax", 1},
                                {"a reduction along an axis that is not contiguous", 1},
                                {"the unknown flag --groups of a problem that is kept", 1},
                                {"an alpha other than 1, or a beta other than 0", 1},
                                {"data type int8", 1},
                                {"tensors cast to another data type", 1},
                                {"mixed layouts", 1},
                                {"layout CHWN", 1},
                                {"pool is not an operation of nnbench", 1}});
}

TEST_CASE("a benchdnn descriptor gives its convolution") {
    const auto [descriptor, expected] = GENERATE(table<std::string, std::string>({
        {"mb50ic64ih56oc32oh56kh3ph1", "conv2d n=50 c=64 k=32 size=56 filter=3 pad=1"},
        {"g2_ic4ih10iw12_oc6_kh3kw2_sh2_dw1_ph1",
         "conv2d n=2 c=4 k=6 size=10x12 filter=3x2 stride=2x1 pad=1x0 dilation=1x2 groups=2"},
        {"ic3ih224oc8oh112kh7sh2ph3", "conv2d n=2 c=3 k=8 size=224 filter=7 stride=2 pad=3:2"},
        {"ic3ih8oc8oh4kh3sh2", "conv2d n=2 c=3 k=8 size=8 filter=3 stride=2 pad=0:1"},
        {"ic8ih56oc8oh28kh1sh2ph0", "conv2d n=2 c=8 k=8 size=56 filter=1 stride=2"},
        {"ic1id5oc1kd3pd1", "conv3d n=2 c=1 k=1 size=5 filter=3 pad=1"},
        {"ic1iw9oc1kw3", "conv2d n=2 c=1 k=1 size=1x9 filter=1x3"},
    }));
    CHECK(specifications(Scratch().write("shapes", "--dir=FWD_I --stag=axb " + descriptor)) ==
          Lines{expected + " dtype=f32 layout=last"});
}

TEST_CASE("benchdnn options persist through includes until a reset, and commas sweep") {
    const Scratch folder;
    folder.write("sets/shapes", "ic1ih4oc1kh1n\"res2a*3\" # a comment\n--mb=5\n");
    folder.write("sets/all", "--batch=shapes\n");
    const std::string path = folder.write("test", R"(# MIOpenDriver conv -n 1
        --conv --dt=f16,\
               s8 --dir=fwd_d --dtag=abx --skip-impl=ref
        --batch=sets/all ic2ih4oc1kh1
        --reset ic3ih4oc1kh1 ic3ih9oc1oh2kh1ph0
        --attr-post-ops=, \
            relu --stag=axb --dtag=abx,aBx16b ic4ih4oc1kh1
        --pool ic5ih4kh1)");
    CHECK(specifications(path) == Lines{"conv2d n=2 c=1 k=1 size=4 filter=1 dtype=f16 layout=first",
                                        "conv2d n=5 c=2 k=1 size=4 filter=1 dtype=f16 layout=first",
                                        "conv2d n=2 c=3 k=1 size=4 filter=1 bias=1 dtype=f32 layout=first",
                                        "conv2d n=2 c=3 k=1 size=4 filter=1 bias=1 dtype=f32 layout=last"});
    const CaseList list = read_case_file(path, registry());
    CHECK(list.requests[0].cells.at("name") == "res2a*3");
    CHECK(list.requests[0].origin.ends_with("sets/shapes:1"));
    CHECK(list.skipped == Skips{{"data type s8", 2},
                                {"negative padding", 1},
                                {"the option --attr-post-ops", 2},
                                {"mixed layouts", 1},
                                {"layout aBx16b", 1},
                                {"pool is not an operation of nnbench", 1}});
}

TEST_CASE("a long benchdnn name is cut between characters") {
    const Scratch folder;
    const std::string path = folder.write("shapes", "ic1iw4294967311oc1kw3nx" + repeated("é", 90));
    CHECK(select_cases({.files = {path}}, registry()).cases.at(0).problem.name == "x" + repeated("é", 59));
}

TEST_CASE("a bad line of a shape list is refused with its file, line and cause") {
    const auto [line, cause] = GENERATE(table<std::string, std::string>({
        {"MIOpenDriver conv -n", "-n needs a value"},
        {"MIOpenDriver conv -n many", "--batchsize must be a whole number"},
        {"MIOpenDriver conv -n 1 $FLAGS", "expected a flag"},
        {"MIOpenDriver conv \u2013n 5 \u2013c 2", "expected a flag"},
        {"MIOpenDriver conv n 5 c 2", "expected a flag"},
        {"MIOpenDriver conv \u2013 n 5", "expected a flag"},
        {"MIOpenDriver conv -u 0 -z same", "--conv_stride_h must be at least 1"},
        {"MIOpenDriver conv -g 2", "groups=2 must divide"},
        {"ic1ih4oc1", "'kh' is missing"},
        {"ic1ih4oc1kh1zz3", "at 'zz3'"},
        {"ic1ih4oc1kh1sh0", "sh must be at least 1"},
        {"ic1ih4oc1kh9", "the output is empty"},
        {"ic1id4ih4oc1kd1kh1", "both a height and a width"},
        {"ic1ih99999999999999999999oc1kh1", "overflows"},
        {"MIOpenDriver conv -m trans -Y 1", "--trans_output_pad_h is 1"},
        {"15x3", "start the file with --lnorm or --softmax"},
        {"2x3:4x5", "MxK"},
        {"--dtt=f16", "unknown benchdnn option"},
        {"--dir=SIDEWAYS", "fwd_b"},
        {"--batch=absent", "cannot find the batch file 'absent'"},
        {"--batch=./list", "include cycle"},
        {"--mb=" + repeated("1,", 400) + " --dt=" + repeated("f32,", 400) + " ic1ih4oc1kh1",
         "the limit is 100000"},
    }));
    const Scratch folder;
    CHECK_THROWS_WITH(specifications(folder.write("list", "# shapes\n" + line + "\n")),
                      ContainsSubstring("list:2: ") && ContainsSubstring(cause));
}

TEST_CASE("includes that multiply without a cycle are refused") {
    const Scratch folder;
    for (int level = 0; level < 40; ++level)
        folder.write(std::to_string(level), repeated("--batch=" + std::to_string(level + 1) + " ", 2));
    folder.write("40", "");
    CHECK_THROWS_WITH(specifications(folder.path() / "0"), ContainsSubstring("the includes pass the limit"));
}

}  // namespace nnbench::test
