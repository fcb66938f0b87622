"""--versus, --label, and what is said beside a time."""

import shlex
import subprocess

import pytest

CASE = "sgd count=20000 lr=0.1 decay=0.1 dtype=f32"
STEP = "    const float weight = float(w[i]);\n"
# The compiler cannot know that the sum is never negative.
DELAY = """    float idle = 0;
    for (uint j = 0; j < 100; ++j) idle = exp(-idle) + g[i] * g[i];
    if (idle < 0) return;
"""


def write(bench, name, old="", new=""):
    bench("new", "sgd", name)
    files = [bench.folder / f"{name}.{suffix}" for suffix in ("slang", "toml")]
    assert any(old in file.read_text() for file in files)
    for file in files:
        file.write_text(file.read_text().replace(old, new))


def versus(bench, status, *words):
    said = bench.run("llvmpipe", "--versus", "old/k.toml", "--hot", *words, case=CASE, status=status)
    [change] = bench.results()["comparison"]["changes"]
    assert [result["kernel"] for result in bench.results()["results"]] == ["user.k"]
    return change, said


def test_a_slower_form_is_a_regression_with_its_paired_ratio(bench):
    write(bench, "old/k")
    write(bench, "k", STEP, DELAY + STEP)
    change, said = versus(bench, 1)
    assert change["finding"] == "slower"
    assert 1 < change["ratio"]["low"] <= change["ratio"]["value"] <= change["ratio"]["high"]
    assert change["ratio"]["new_us"] == bench.results()["results"][0]["timing"]["median_us"]
    assert "× the earlier form's" in said
    assert "1 regression at a threshold of 1%" in bench("report", "nnbench-results", status=1)


def test_a_faster_form_passes(bench):
    write(bench, "old/k", STEP, DELAY + STEP)
    write(bench, "k")
    assert versus(bench, 0)[0]["finding"] == "faster"


@pytest.mark.parametrize(
    ("side", "old", "new", "finding", "status"),
    [
        ("old/k", "weight - s.lr", "weight + s.lr", "fixed", 0),
        ("k", "weight - s.lr", "weight + s.lr", "broken", 1),
        ("k", "deterministic = true", "deterministic = false", "weakened", 1),
        ("old/k", "count <= 2^30", "count < 5", "added", 2),
    ],
)
def test_verdicts_and_promises_are_compared(bench, side, old, new, finding, status):
    for name in ("old/k", "k"):
        write(bench, name, *((old, new) if name == side else ()))
    assert versus(bench, status, "--verify-only")[0]["finding"] == finding


@pytest.mark.parametrize(
    ("side", "old", "new", "case", "finding"),
    [
        ("k", "when =", 'omits = ["rstd"]\nwhen =', "dtype=f32", "weakened now omits rstd"),
        ("k", '"bf16", ', "", "", "broken pass → unsupported: does not take bf16"),
        (
            "old/k",
            "when =",
            "views = true\nwhen =",
            "dtype=f32 view=padded",
            "broken pass → unsupported: holds",
        ),
    ],
)
def test_what_only_the_earlier_form_does_is_a_regression(bench, side, old, new, case, finding):
    for name in ("old/k", "k"):
        bench("new", "rmsnorm", name)
    manifest = bench.folder / f"{side}.toml"
    assert old in manifest.read_text()
    manifest.write_text(manifest.read_text().replace(old, new))
    bench(
        "--kernel",
        "k.toml",
        "--versus",
        "old/k.toml",
        "--device",
        "cpu",
        "--verify-only",
        "--filter",
        "*/user.*",
        "--case",
        f"rmsnorm rows=1 cols=8 {case}",
        "--case",
        "rmsnorm rows=2 cols=8 dtype=f32",
        status=1,
    )
    first = bench.results()["comparison"]["changes"][0]
    assert f"{first['finding']} {first['detail']}".startswith(finding)


def test_a_form_that_takes_less_of_a_view_is_weakened(bench):
    # With one element, the starter is right without reading a stride.
    for name, when in (("old/k", ""), ("k", "y_stride_1 == 1 && ")):
        bench("new", "softmax", name)
        manifest = bench.folder / f"{name}.toml"
        manifest.write_text(manifest.read_text().replace('when = "', f'views = true\nwhen = "{when}'))
    case = "softmax rows=1 cols=1 dtype=f32 view=permuted"
    bench.run("llvmpipe", "--versus", "old/k.toml", "--verify-only", case=case, status=1)
    [change] = bench.results()["comparison"]["changes"]
    assert (change["finding"], change["detail"]) == ("weakened", "now needs dense outputs")


def test_a_dropped_tuning_is_a_regression_and_a_new_one_is_counted(bench):
    write(bench, "old/k", "[[launch]]", "[tune]\nB = [1, 2]\n[[launch]]")
    write(bench, "k", "[[launch]]", "[tune]\nB = [1, 4]\n[[launch]]")
    words = ("llvmpipe", "--versus", "old/k.toml", "--verify-only")
    bench.run(*words, status=1)
    findings = {each["kernel"]: each["finding"] for each in bench.results()["comparison"]["changes"]}
    assert findings == {"user.k.B=1": "untimed", "user.k.B=2": "broken", "user.k.B=4": "added"}
    bench.run(*words, "--allow", "*.B=2")


def test_fitted_edge_cases_that_a_kernel_no_longer_takes_are_regressions(bench):
    def edge(manifest, *words, status):
        only_fitted = (
            "--suite",
            "edge",
            "--filter",
            "*@*",
            "--dtype",
            "f32",
            "--verify-only",
            "--no-builtin",
        )
        bench("--kernel", manifest, "--device", "llvmpipe", *only_fitted, *words, status=status)

    def regressions():
        changes = bench.results()["comparison"]["changes"]
        return {each["case"] for each in changes if each["severity"] == "regression"}

    # No row's hazard lies between these limits.
    write(bench, "old/k", "count <= 2^30", "count % 12 == 0 && count < 700")
    write(bench, "k", "count <= 2^30", "count % 12 == 0 && count < 690")
    edge("old/k.toml", "--out", "before", status=0)
    edge("old/k.toml", "--baseline", "before", "--seed", "1", status=0)
    edge("k.toml", "--baseline", "before", status=1)
    lost = regressions()
    assert lost
    assert all("@count696" in each for each in lost)
    edge("k.toml", "--versus", "old/k.toml", status=1)
    assert regressions() == lost


def test_an_earlier_form_needs_a_kernel_of_its_name(bench):
    write(bench, "k")
    write(bench, "other")
    assert "no kernel of the same operation and name" in bench.run(
        "llvmpipe", "--versus", "other.toml", status=2
    )
    assert "requires --baseline or --versus" in bench.run("llvmpipe", "--threshold", "2", status=2)


def test_the_label_is_the_commit_unless_one_is_given(bench):
    write(bench, "k")
    bench.run("llvmpipe", "--verify-only", "--label", "before <the> edit")
    assert bench.results()["label"] == "before <the> edit"
    git = ["git", "-C", bench.folder, "-c", "user.name=A", "-c", "user.email=a@b.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    bench.check("llvmpipe")
    assert bench.results()["label"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_each_launch_has_its_own_time(bench):
    bench("new", "mlp-train", "k")
    said = bench.run(
        "llvmpipe", "--hot", case="mlp-train batch=64 inputs=4 width=8 hidden=1 outputs=2 dtype=f32"
    )
    steps = bench.results()["results"][0]["profile"]["steps"]
    assert [step["name"] for step in steps] == ["k.slang:propagate", "k.slang:reduce"]
    assert all(step["median_us"] > 0 for step in steps)
    assert "launch:    k.slang:reduce: " in said


def test_a_failure_is_reproduced_from_any_folder(bench, tmp_path_factory):
    write(bench, "k", "weight - s.lr", "weight + s.lr")
    bench.check("llvmpipe", status=1)
    command = shlex.split(bench.results()["results"][0]["failure"]["reproduce"])
    assert (
        subprocess.run(
            command, cwd=tmp_path_factory.mktemp("other"), capture_output=True, check=False
        ).returncode
        == 1
    )


def test_list_says_why_it_leaves_out_a_user_s_kernel(bench):
    write(bench, "k", "count <= 2^30", "count % 2 == 0")
    said = bench("list", "--kernel", "k.toml", "--case", "sgd count=5", "--device", "llvmpipe")
    assert "user.k is not listed, since it supports none of these cases" in said
    assert "nothing matches --exclude '*' among" in bench("list", "--exclude", "*", status=2)


def test_an_example_is_written_in_any_folder_and_never_over_a_file(bench):
    bench("example", "row-norm")
    assert "user.row-norm" in bench("list", "--kernel", "row-norm.toml")
    assert "already exists" in bench("example", "row-norm", status=2)
