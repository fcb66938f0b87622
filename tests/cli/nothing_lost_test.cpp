#include "harness/io/folder_lock.hpp"
#include "reports/results_folder.hpp"
#include "tests/cli/starter_runs.hpp"

namespace nnbench::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("no input is overwritten, however it is spelled") {
    const Scratch folder;
    expect(folder, small_run({"--out", "d"}), 0);
    expect(folder, small_run({"--out", "d"}), 0);
    const auto before = files_in(folder.path() / "d");
    fs::create_directory_symlink("d", folder.path() / "link");
    fs::create_hard_link(folder.path() / "d/results.json", folder.path() / "hard.json");
    for (const char* out : {"d", "absent/../d", "link", "d/."}) {
        expect(folder, small_run({"--baseline", "d", "--out", out}), 2, "would overwrite its baseline");
        expect(folder, {"compare", "link", "d", "--out", out}, 2, "would overwrite its baseline");
    }
    expect(folder, small_run({"--baseline", "hard.json", "--out", "d"}), 2, "would overwrite its baseline");
    expect(folder, small_run({"--baseline", "d/nnbench-previous", "--out", "d"}), 2,
           "would overwrite its baseline");
    expect(folder, {"report", "d", "d/nnbench-previous", "--out", "link"}, 2, "would overwrite its input");
    expect(folder, small_run({"--out", "other"}), 0);
    expect(folder, {"compare", "other", "d/nnbench-previous", "--out", "d"}, 2, "would overwrite its input");
    CHECK(files_in(folder.path() / "d") == before);

    folder.write("lists/results.csv", "op,count\nsgd,5\n");
    expect(folder, small_run({"--cases", "lists/results.csv", "--out", "lists"}), 2,
           "would overwrite its input");
    CHECK(files_in(folder.path() / "lists") ==
          std::map<std::string, std::string>{{"results.csv", "op,count\nsgd,5\n"}});
}

TEST_CASE("a file that nnbench did not write is never replaced") {
    const Scratch source;
    expect(source, small_run({}), 0);
    const std::string stored = source.path() / "nnbench-results";
    for (const std::string name :
         {"results.json", "results.journal", "results.csv", "benchmark.json", "junit.xml", "summary.md",
          "report.html", "nnbench-previous", "nnbench-previous/summary.md"}) {
        const Scratch folder;
        folder.write("d/" + name, "my own notes");
        expect(folder, small_run({"--out", "d"}), 2, "which nnbench did not write");
        expect(folder, {"report", stored, "--out", "d"}, 2, "which nnbench did not write");
        expect(folder, {"compare", stored, stored, "--out", "d"}, 2, "which nnbench did not write");
        CHECK(files_in(folder.path() / "d") == std::map<std::string, std::string>{{name, "my own notes"}});
    }
}

TEST_CASE("the last results are kept, also from a run that checks nothing or finds the folder in use") {
    const Scratch folder;
    const fs::path out = folder.path() / "nnbench-results";
    expect(folder, small_run({}), 0);
    const auto first = files_in(out);
    expect(folder, small_run({"--seed", "1"}), 0);
    CHECK(files_in(out / results_file::previous) == first);

    const auto both = files_in(out);
    write_starter(folder, "idle", "count <= 2^30", "count > 100");
    expect(folder, small_run({"--kernel", "idle.toml", "--filter", "*/user.*"}), 2, "nothing ran");
    CHECK(files_in(out) == both);
    folder.write("blocked/sgd", "");
    expect(folder, small_run({"--dump", "blocked"}), 2, "cannot write");
    CHECK(files_in(out) == both);
    {
        const FolderLock other_run(out, ".nnbench-lock");
        expect(folder, small_run({}), 2, "in use by another nnbench");
        expect(folder, {"report", out, "--out", out}, 2, "in use by another nnbench");
    }
    CHECK(files_in(out) == both);
}

TEST_CASE("a dump replaces earlier dumps, and nothing else") {
    const Scratch folder;
    expect(folder, small_run({"--dump", "d"}), 0);
    const fs::path earlier = fs::directory_iterator(folder.path() / "d/sgd/count5/f32")->path();
    const auto before = files_in(folder.path() / "d");
    expect(folder, small_run({"--dump", "d", "--inputs", earlier}, "sgd count=5 dtype=f32"), 2,
           "would overwrite its input");
    CHECK(files_in(folder.path() / "d") == before);

    write_file(earlier / "mine.npy", "my own");
    expect(folder, small_run({"--dump", "d"}, "sgd count=7 dtype=f32"), 0);
    expect(folder, small_run({"--dump", "fresh"}, "sgd count=7 dtype=f32"), 0);
    auto expected = files_in(folder.path() / "fresh");
    expected[(earlier / "mine.npy").lexically_relative(folder.path() / "d")] = "my own";
    CHECK(files_in(folder.path() / "d") == expected);

    write_file(earlier / "w.npy", "my own");
    expect(folder, small_run({"--dump", "d"}), 2, "which nnbench did not write");
}

}  // namespace
}  // namespace nnbench::test
