#include <catch2/catch_test_macros.hpp>

#include "faults/conv/kernels.hpp"
#include "harness/run/case_runner.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {

// A fault that is caught proves nothing if its shader is wrong anyway.
TEST_CASE("the faulty shaders pass without their flaws") {
    const std::vector<Kernel> kernels{
        flawed_conv_kernel("direct", ConvShader::direct, ConvFlaw::none),
        flawed_conv_kernel("cooperative", ConvShader::cooperative, ConvFlaw::none),
        flawed_conv_kernel("winograd", ConvShader::winograd, ConvFlaw::none),
        flawed_conv_kernel("dgrad", ConvShader::dgrad, ConvFlaw::none),
        flawed_conv_kernel("wgrad", ConvShader::wgrad, ConvFlaw::none)};
    std::vector<Result> results;
    OpenDevice device(*select_devices(find_devices(), "").front(), [&](const Reply& item) {
        if (const auto* result = std::get_if<Result>(&item)) results.push_back(*result);
    });
    for (const char* specification : {"conv2d n=1 c=1 k=1 size=1 filter=3 pad=1 dtype=f16",
                                      "conv2d n=2 c=132 k=3 size=4x5 filter=3 pad=2:0x1 bias=1 layout=first",
                                      "conv3d n=2 c=6 k=4 size=6x3x5 filter=2x3x3 stride=2x1x1 pad=1x0x2 "
                                      "dilation=2x1x1 groups=2 bias=1 dtype=f16"}) {
        run_case({.problem = parse_case(specification),
                  .kernels = {&kernels[0], &kernels[1], &kernels[2]},
                  .settings = {.method = {.timed = false}}},
                 device);
    }
    for (const Kernel* kernel : {&kernels[3], &kernels[4]}) {
        for (const char* keys :
             {" n=2 c=6 k=4 size=6x3x8 filter=2x3x3 stride=3x1x2 pad=1x0x5:0 dilation=2x1x1 groups=2 bias=1",
              " n=3 c=2 k=130 size=3x4x5 filter=2 pad=1:0 layout=first dtype=f16"}) {
            run_case({.problem = parse_case(kernel->operations.back() + keys),
                      .kernels = {kernel},
                      .settings = {.method = {.timed = false}}},
                     device);
        }
    }
    REQUIRE(results.size() == 13);
    for (const Result& result : results) {
        INFO(result.kernel << ": " << result.reason);
        CHECK(result.verdict == Verdict::pass);
    }
}

}  // namespace nnbench::test
