// Input far past a limit gets a short refusal, in little time and memory.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <reproc++/run.hpp>

#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string copies(std::string_view text, std::size_t count) {
    std::string all(text);
    while (all.size() < text.size() * count) all += all;
    all.resize(text.size() * count);
    return all;
}

/// What nnbench says when it refuses, after the shell's `limits`. Processor time does not depend on the load.
std::string refusal(const Scratch& folder, const std::string& arguments,
                    const std::string& limits = "ulimit -t 5; ulimit -d 600000") {
    const std::vector<std::string> command{
        "sh", "-c", fmt::format("{}; exec \"$0\" {} 2>&1", limits, arguments), nnbench_path()};
    reproc::options options;
    options.working_directory = folder.path().c_str();
    std::string output;
    CHECK(reproc::run(command, options, reproc::sink::string(output), reproc::sink::null).first == 2);
    CHECK(output.size() < 2000);
    return output.substr(0, 2000);
}

constexpr std::string_view manifest_start = "name = 'k'\nop = 'sgd'\nsource = 'k.slang'\ndtypes = ['f32']\n";
constexpr std::string_view one_launch = "[[launch]]\ngrid = [1]\n";

TEST_CASE("a list of cases past a limit is refused quickly and briefly") {
    const auto [start, piece, count, cause] =
        GENERATE(table<std::string, std::string, std::size_t, std::string>({
            {"op,count\nsgd,", "9", 50'000'000, "list:2: the row passes the limit"},
            {"op,count\nsgd,1", ",", 50'000'000, "list:2: the row passes the limit"},
            {"op,count\nsgd,\"", "1\n", 25'000'000, "list:2: the row passes the limit"},
            {"op,count\nsgd,", "x", 900'000, "count has a value of 900000 bytes"},
            {"op,count\nsgd,1,", "a b ", 200'000, "which has no name in the header"},
            {"", ",", 50'000'000, "is not a list of cases"},
            {"", "a ", 25'000'000, "is not a list of cases"},
            {"MIOpenDriver conv", " -n 1", 10'000'000, "list:1: the command passes the limit"},
            {"MIOpenDriver conv -n ", "1", 50'000'000, "list:1: the command passes the limit"},
            {"--mb=", "1,", 25'000'000, "list:1: a word passes the limit"},
            {"--reset ", "a\\\n", 15'000'000, "list:1: a word passes the limit"},
        }));
    CAPTURE(start, piece);
    const Scratch folder;
    folder.write("list", start + copies(piece, count) + "\n");
    CHECK_THAT(refusal(folder, "list --cases list"), ContainsSubstring(cause));
}

TEST_CASE("a manifest past a limit is refused quickly and briefly") {
    std::string values;
    std::string names;
    for (int number = 0; number < 100'000; ++number) values += fmt::format("{},", number);
    for (int number = 0; number < 50'000; ++number) names += fmt::format("A{}=[1]\n", number);
    const std::vector<std::pair<std::string, std::string>> endings{
        {copies("a.", 400'000) + "a = 1", "more dots than the limit"},
        {"[" + copies("a.", 400'000) + "a]", "more dots than the limit"},
        {"[" + copies("a.", 4'990) + "a]", "unknown key 'a'"},
        {"workgroup = " + copies("[", 500'000), "not valid TOML"},
        {"[tune]\nA = [" + values + "]", "more combinations than the limit of 256"},
        {"[tune]\n" + names, "more names than the limit"},
        {copies(one_launch, 40'000), "more launches than the limit"},
        {copies("k", 900'000) + " = 1", "unknown key"}};
    const Scratch folder;
    folder.write("k.slang", "");
    for (const auto& [ending, cause] : endings) {
        folder.write("k.toml", fmt::format("{}{}{}\n", manifest_start, one_launch, ending));
        CHECK_THAT(refusal(folder, "list --kernel k.toml"), ContainsSubstring(cause));
    }
}

TEST_CASE("results that nest past the limit are refused quickly and briefly") {
    const Scratch folder;
    folder.write("results.json",
                 R"({"version": 1, "results": )" + copies("[", 20'000'000) + copies("]", 20'000'000) + "}");
    CHECK_THAT(refusal(folder, "report results.json --out out"),
               ContainsSubstring("nests deeper than the limit"));
}

TEST_CASE("a file past its size limit is refused quickly, without being read") {
    const Scratch folder;
    const auto write_huge = [&](const std::string& name, std::string_view start) {
        std::filesystem::resize_file(folder.write(name, start), std::size_t{900} << 20);
    };
    write_huge("list", "op,count\n");
    CHECK_THAT(refusal(folder, "list --cases list"), ContainsSubstring("list is larger than the limit"));
    write_huge("in/w.npy", std::string_view("\x93NUMPY\2\0\0\0\0\x30", 12));
    CHECK_THAT(refusal(folder, "--device cpu --case 'sgd count=4 dtype=f32' --inputs in --verify-only"),
               ContainsSubstring("w.npy: the header has 805306368 bytes"));
}

TEST_CASE("a temporary folder that cannot be written is named, with the way out") {
    const Scratch folder;
    folder.write("k.slang", "[numthreads(1, 1, 1)] void main() {}");
    folder.write("k.toml", fmt::format("{}{}", manifest_start, one_launch));
    folder.write("full/keep", "");
    const std::string limits =
        GENERATE("export TMPDIR=full/absent", "export TMPDIR=full; trap '' XFSZ; ulimit -f 0");
    CHECK_THAT(refusal(folder, "list --kernel k.toml --case 'sgd count=4'",
                       "export NNBENCH_CACHE_DIR=cache; " + limits),
               ContainsSubstring("the temporary folder full") && ContainsSubstring("set TMPDIR"));
}

}  // namespace
}  // namespace nnbench::test
