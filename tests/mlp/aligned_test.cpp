#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* padded_network =
    "mlp-train batch=2 inputs=3 width=9 hidden=1 outputs=2 align=1 dtype=f16";

TEST_CASE("align pads lines to 16 bytes and layers to 128, in each tensor's own type") {
    const Case rows = parse_case(padded_network);
    // 9 rows of 8 and 2 of 16; in f32, 9 rows of 4 and 2 of 12.
    CHECK(rows.tensor("w").elements() == 128 + 64);
    CHECK(rows.tensor("dw").elements() == 64 + 32);
    CHECK(rows.tensor("b").elements() == 64 + 64);
    CHECK(rows.tensor("db").elements() == 32 + 32);
    CHECK(rows.size("weight_count") == 27 + 18);
    // 3 columns of 16 and 9 of 8.
    CHECK(parse_case(padded_network + std::string(" weights=column")).tensor("w").elements() == 64 + 128);

    const Trial hard = rows.operation->trials(rows, {}).front();
    const Tensors inputs = rows.operation->make_inputs(rows, hard, Noise(1));
    for (Index at = 0; at < 128 + 64; ++at) {
        const bool is_weight = at < 128 ? at < 72 && at % 8 < 3 : at < 160 && at % 16 < 9;
        CHECK(std::isnan(inputs.at("w")[at]) != is_weight);
    }
}

TEST_CASE("a manifest takes padded parameters only if it names align") {
    const Scratch folder;
    REQUIRE(run_nnbench(folder, {"new", "mlp-train", "mine"}).status == 0);
    const auto run = [&] {
        return run_nnbench(folder, {"--kernel", "mine.toml", "--verify-only", "--filter", "*/user.*",
                                    "--case", padded_network + std::string(" weights=row|column")});
    };
    CHECK_THAT(run().out, ContainsSubstring("2 pass"));

    std::string manifest = folder.read("mine.toml");
    for (std::size_t at = 0; (at = manifest.find("align", at)) != std::string::npos;)
        manifest.replace(at, 5, "0");
    folder.write("mine.toml", manifest + "# align\n");
    const Outcome unaware = run();
    CHECK_THAT(unaware.out + unaware.err, ContainsSubstring("does not read the key align"));
}

}  // namespace
}  // namespace nnbench::test
