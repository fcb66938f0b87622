#include "reports/results_folder.hpp"
#include "tests/cli/starter_runs.hpp"

namespace nnbench::test {
namespace {

TEST_CASE("a run fails on what its baseline had and it has lost") {
    const Scratch folder;
    write_starter(folder, "mine");
    expect(folder, small_run({"--kernel", "mine.toml", "--out", "old"}), 0);
    expect(folder, small_run({"--kernel", "mine.toml", "--baseline", "old"}), 0);

    expect(folder, small_run({"--baseline", "old", "--out", "dropped"}), 1,
           "missing   sgd/count5/f32/user.mine");
    expect(folder, {"compare", "old", "dropped"}, 1);
    expect(folder, {"report", "dropped"}, 1);
    expect(folder, small_run({"--baseline", "old", "--allow", "*/user.mine"}), 0, "--allow */user.mine");
    expect(folder, small_run({"--baseline", "old", "--filter", "*/vulkan.*", "--out", "filtered"}), 0);
    expect(folder, {"compare", "old", "filtered"}, 0);
    expect(folder,
           small_run(
               {"--kernel", "mine.toml", "--baseline", "old", "--case", "sgd name=renamed count=6 dtype=f32"},
               "sgd count=5 dtype=f32"),
           1, "missing   sgd/count6/f32");

    write_starter(folder, "mine", "[[launch]]", "[tune]\nUNROLL = [1]\n[[launch]]");
    expect(folder, small_run({"--kernel", "mine.toml", "--baseline", "old"}), 1, "missing");
    write_starter(folder, "mine", "deterministic = true", "deterministic = false");
    expect(folder, small_run({"--kernel", "mine.toml", "--baseline", "old"}), 1, "no longer deterministic");
}

TEST_CASE("a shard answers for its own cases, and joins only shards of the same run") {
    const Scratch folder;
    write_starter(folder, "mine");
    expect(folder, small_run({"--out", "whole"}), 0);
    expect(folder, small_run({"--shard", "1/2", "--baseline", "whole", "--out", "1"}), 0);
    expect(folder, small_run({"--shard", "2/2", "--baseline", "whole", "--out", "2"}), 0);
    expect(folder, {"report", "1", "2", "--out", "merged"}, 0);
    expect(folder, {"compare", "whole", "merged"}, 0);
    expect(folder, small_run({"--shard", "1/2", "--baseline", "1"}), 0);
    expect(folder, small_run({"--baseline", "1"}), 2, "Missing shard: 2/2");
    expect(folder, small_run({"--shard", "2/2", "--out", "2"}), 0);
    expect(folder, {"report", "1", "2"}, 2, "compared with nothing");
    for (const char* shard : {"1", "2"})
        expect(folder,
               small_run({"--shard", fmt::format("{}/2", shard), "--baseline", "whole", "--seed", "5",
                          "--out", fmt::format("seeded{}", shard)}),
               0);
    expect(folder, small_run({"--shard", "1/2", "--out", "plain1"}), 0);
    expect(folder, {"report", "seeded1", "seeded2", "plain1", "2"}, 0, "plain1 was compared with nothing");

    expect(folder, small_run({"--shard", "2/2", "--seed", "1", "--out", "2"}), 0);
    expect(folder, {"report", "1", "2"}, 2, "seed 1");
    CHECK(load_results(folder.path() / "nnbench-report").devices.size() == 2);
    expect(folder, small_run({"--shard", "2/2", "--kernel", "mine.toml", "--out", "2"}), 0);
    expect(folder, {"report", "1", "2"}, 2, "differ in kernels");
    expect(folder, small_run({"--shard", "1/2", "--kernel", "mine.toml", "--out", "1"}), 0);
    expect(folder, {"report", "1", "2"}, 0);
    folder.write("mine.slang", folder.read("mine.slang") + "\n#include \"tile.h\"\n");
    folder.write("tile.h", "// 16");
    expect(folder, small_run({"--shard", "2/2", "--kernel", "mine.toml", "--out", "2"}), 0);
    expect(folder, {"report", "1", "2"}, 2, "differ in kernels");
    folder.write("tile.h", "// 32");
    expect(folder, small_run({"--shard", "1/2", "--kernel", "mine.toml", "--out", "1"}), 0);
    expect(folder, {"report", "1", "2"}, 2, "differ in kernels");
    expect(folder,
           {"--device", "llvmpipe", "--case", "sgd count=5|6 dtype=f32", "--kernel", "mine.toml", "--shard",
            "2/2", "--out", "2"},
           0);
    expect(folder, {"report", "1", "2"}, 2, "not timed");
}

TEST_CASE("each manifest and each glob must check something") {
    const Scratch folder;
    write_starter(folder, "mine");
    write_starter(folder, "idle", "count <= 2^30", "count > 100");
    expect(folder, small_run({"--kernel", "mine.toml", "idle.toml"}), 2,
           "--kernel idle.toml checked nothing");
    expect(folder, {"report", "nnbench-results"}, 2, "--kernel idle.toml checked nothing");
    expect(folder, small_run({"--kernel", "mine.toml", "idle.toml", "--allow", "*/user.idle"}), 0);
    expect(folder, small_run({"--kernel", "mine.toml", "idle.toml", "--shard", "1/2"}), 2);
    REQUIRE(run_nnbench(folder, {"new", "lion", "other/mine"}).status == 0);
    expect(folder, small_run({"--kernel", "mine.toml", "other/mine.toml"}), 2,
           "other/mine.toml checked nothing");

    expect(folder, small_run({"--filter", "sgd*", "adma*"}), 2, "--filter adma* checked nothing");
    expect(folder, small_run({"--filter", "*/count5/*", "*/count6/*", "--shard", "1/2"}), 0);
    expect(folder, {"selftest", "--filter", "fault.optim*", "fault.typo"}, 2, "fault.typo matches no");
    expect(folder, small_run({"--threshold", "10"}), 2, "--baseline");
}

TEST_CASE("the rows that a list skipped are stored") {
    const Scratch folder;
    folder.write("model.log",
                 "MIOpenDriver conv -n 1 -c 1 -H 4 -W 4 -k 1 -y 1 -x 1 -F 1\n"
                 "MIOpenDriver convint8 -n 1 -c 1 -H 4 -W 4 -k 1 -y 1 -x 1 -F 1\n");
    expect(folder, small_run({"--cases", "model.log", "--filter", "sgd*"}), 0);
    const ResultSet set = load_results(folder.path() / "nnbench-results");
    REQUIRE(set.skipped.size() == 1);
    CHECK((set.skipped[0].source == "model.log" && set.skipped[0].count == 1));
    CHECK(folder.read("nnbench-results/summary.md").contains("model.log: skipped 1"));
}

TEST_CASE("what release 0.1.0 stored opens whole, serves as a baseline, and counts as ours") {
    const Scratch folder;
    std::filesystem::copy(source_folder() / "tests/reports/release-0.1.0", folder.path(),
                          std::filesystem::copy_options::recursive);
    CHECK(load_results(folder.path() / "killed").results.size() == 3);
    expect(folder, {"report", "killed", "--out", "killed"}, 2, "3 pass");
    expect(folder, {"compare", "finished", "finished"}, 0, "No regression");

    const std::string cases = "sgd count=4099|5 dtype=f32";
    expect(folder, {"--device", "llvmpipe", "--case", cases, "--baseline", "finished", "--threshold", "1e6"},
           0, "2 same");
    expect(folder, small_run({"--baseline", "finished"}, "sgd count=5 dtype=f32"), 1, "missing");
    expect(folder, small_run({"--baseline", "killed"}, "sgd count=1|2|3 dtype=f32"), 2,
           "The baseline is not whole");

    const auto before = files_in(folder.path() / "finished");
    expect(folder, small_run({"--out", "finished"}), 0);
    CHECK(files_in(folder.path() / "finished" / results_file::previous) == before);
}

}  // namespace
}  // namespace nnbench::test
