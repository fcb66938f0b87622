// The operations that the shape lists give besides forward convolutions.

#include <catch2/catch_test_macros.hpp>

#include "harness/suites/selection.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Wanted = std::vector<std::string>;

void expect_cases(const std::string& file, const std::string& text, const Wanted& wanted) {
    CAPTURE(file, text);
    const Scratch folder;
    Wanted found;
    for (const auto& [problem, origin] :
         select_cases({.files = {folder.write(file, text + "\n")}}, registry()).cases)
        found.push_back(problem.specification());
    Wanted canonical;
    for (const std::string& specification : wanted)
        canonical.push_back(parse_case(specification).specification());
    CHECK(found == canonical);
}

TEST_CASE("MIOpenDriver's backward and transposed passes, norms, softmax and gemm become cases") {
    const std::string layer = " n=2 c=4 k=6 size=8 filter=3 layout=first";
    const std::string transposed = " n=2 c=6 k=4 size=16x15 filter=3 stride=2 pad=1 layout=first";
    const std::string flags = " -n 2 -c 4 -k 6 -H 8 -W 8 -b 1";
    const std::vector<std::pair<std::string, Wanted>> lines{
        {"conv" + flags, {"conv2d bias=1" + layer, "conv2d-dgrad" + layer, "conv2d-wgrad bias=1" + layer}},
        {"convbfp16 -F 2" + flags, {"conv2d-dgrad dtype=bf16" + layer}},
        {"conv -m trans -u 2 -v 2 -p 1 -q 1 -Y 1" + flags,
         {"conv2d-dgrad bias=1" + transposed, "conv2d" + transposed, "conv2d-wgrad" + transposed}},
        {"layernormbfp16 --input 2x3x4x5 -o 2 -m 1", {"layernorm rows=6 cols=20 eps=1e-5 dtype=bf16"}},
        {"MIOpen(HIP): Command [LogCmdLayerNorm] ./bin/MIOpenDriver layernormfp32 -n 2 -c 7 -W 64 -F 1 -m 0",
         {"layernorm rows=14 cols=64 eps=1e-5 affine=none"}},
        {"t5layernormfp16 -X 3x5x8 -m 6 -e 1e-6",
         {"rmsnorm rows=15 cols=8 eps=1e-6 dtype=f16", "rmsnorm-backward rows=15 cols=8 eps=1e-6 dtype=f16"}},
        {"groupnorm -n 2 -c 8 -D 0 -H 3 -W 5 -g 2 -m 1",
         {"groupnorm n=2 c=8 size=3x5 groups=2 eps=1e-5 layout=first"}},
        {"MIOpen(HIP): Command [LogCmdGroupNorm] ./bin/MIOpenDriver groupnormfp16 -n 2 -c 8 -W 5 -g 4 -m 0 "
         "-F 1",
         {"groupnorm n=2 c=8 size=5 groups=4 eps=1e-5 affine=none dtype=f16 layout=first"}},
        {"softmaxfp16 -n 4 -c 1000 -H 1 -W 1 -F 1 -a 2 -m 1 -A 1.000000 -B 0.000000",
         {"softmax rows=4 cols=1000 log=1 dtype=f16"}},
        {"softmax -n 4 -c 3 -H 2 -W 5 -m 0", {"softmax rows=4 cols=30"}},
        {"gemm -m 2 -n 3 -k 5 -b 7 -v 1", {"matmul batch=7 m=2 n=3 k=5"}},
        {"gemmfp16 -m 2 -n 3 -k 5 -C 1 -u 1", {"matmul m=3 n=2 k=5 dtype=f16"}},
    };
    for (const auto& [line, wanted] : lines) expect_cases("log", line, wanted);
}

TEST_CASE("benchdnn's backward passes, deconv, lnorm, gnorm, softmax and matmul become cases") {
    const std::string layer = " n=2 c=4 k=6 size=8 filter=3 dtype=bf16";
    const std::string transposed = " n=2 c=6 k=4 size=16 filter=3 stride=2 pad=1:0";
    const std::vector<std::tuple<std::string, std::string, Wanted>> files{
        {"list",
         "--stag=axb --dt=bf16 --dir=BWD_D,BWD_W,BWD_WB ic4ih8oc6kh3",
         {"conv2d-dgrad" + layer, "conv2d-wgrad" + layer, "conv2d-wgrad bias=1" + layer}},
        {"list",
         "--deconv --stag=axb --dir=FWD_B,BWD_D,BWD_W ic4ih8oc6oh16kh3sh2ph1",
         {"conv2d-dgrad bias=1" + transposed, "conv2d" + transposed, "conv2d-wgrad" + transposed}},
        {"deconv/shapes",
         "--stag=axb ic4ih8oc6kh4sh2ph1",
         {"conv2d-dgrad n=2 c=6 k=4 size=16 filter=4 stride=2 pad=1 bias=1"}},
        {"lnorm/shapes", "6x2x128_n\"bert\"", {"layernorm rows=12 cols=128 affine=none eps=0.0625"}},
        {"list",
         "--dir=BWD_DW --flags=CH,CM,GCH --tag=abx,axb --inplace=true 6x2x128",
         {"layernorm-backward rows=12 cols=128 eps=0.0625", "rmsnorm-backward rows=12 cols=128 eps=0.0625"}},
        {"list",
         "--flags=C --tag=axb --dt=f16:f16 g2mb3ic8ih4_eps1e-3_n\"sd\"",
         {"groupnorm n=3 c=8 size=4x4 groups=2 affine=scale eps=1e-3 dtype=f16"}},
        {"test_softmax_mine",
         "--stag=abx,axb --sdt=bf16 --ddt=bf16 2x19x7",
         {"softmax rows=14 cols=19 dtype=bf16"}},
        {"list", "--alg=LOGSOFTMAX --axis=2 2x19x7", {"softmax rows=38 cols=7 log=1"}},
        {"list",
         "--bia-dt=f32 --bia_mask=4 --attr-post-ops=gelu_tanh --stag=acb 3x2x5:3x5x4",
         {"matmul batch=3 m=2 n=4 k=5 a_order=column b_order=row bias=1 activation=gelu-tanh"}},
        {"list", "--wtag=any 3x2x5:1x5x4 1x2x5:3x5x4 0x5:5x4", {"matmul m=6 n=4 k=5"}},
    };
    for (const auto& [file, text, wanted] : files) expect_cases(file, text, wanted);
}

}  // namespace
}  // namespace nnbench::test
