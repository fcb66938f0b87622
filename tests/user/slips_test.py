"""Slips in a port to bf16, each planted in a starter, that only the test data can show."""

import pytest

# Only the range is modelled, since a compiler may drop a conversion there and back.
THROUGH_F16 = (
    "float throughF16(float x) { return abs(x) > 65504 ? x * 1e30 * 1e30 : abs(x) < 3e-8 ? 0 : x; }\n"
)


def check(bench, operation, edit, *words, promise="", dtype="bf16"):
    """The starter passes, and with the edit it fails."""
    bench("new", operation, "k")
    source, manifest = bench.folder / "k.slang", bench.folder / "k.toml"
    manifest.write_text(promise + manifest.read_text())
    options = ("--device", "cpu", "--dtype", dtype, "--no-builtin", "--verify-only", "--shrink", "0")
    bench("--kernel", "k.toml", *options, *words)
    assert edit[0] in source.read_text()
    source.write_text(THROUGH_F16 + source.read_text().replace(*edit))
    bench("--kernel", "k.toml", *options, *words, status=1)


@pytest.mark.parametrize(
    ("case", "place", "value"),
    [
        ("matmul m=3 n=5 k=7", "c[element] = T({})", "activate(sum)"),
        ("conv2d-wgrad n=1 c=2 k=3 size=4 filter=2 layout=last", "dw[element] = T({})", "sum"),
        ("layernorm-backward rows=3 cols=9", "({} - mean[row])", "float(x[at])"),
        ("attention batch=1 heads=1 queries=8 keys=9 dim=4", "* {};", "float(k[own + i])"),
    ],
)
def test_a_value_that_passes_through_the_range_of_f16(bench, case, place, value):
    check(bench, case.split()[0], (place.format(value), place.format(f"throughF16({value})")), "--case", case)


def test_a_scale_that_is_rounded_to_the_dtype(bench):
    check(
        bench, "softmax", ("s.scale", "float(T(s.scale))"), "--suite", "edge", "--filter", "*/inexact-scale/*"
    )


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_nan_is_wrong_however_wide_the_bound(bench, dtype):
    edit = ("float peak = float(x[first]);", "float peak = max(0, float(x[first]));")
    check(
        bench,
        "softmax",
        edit,
        "--case",
        "softmax rows=8 cols=40",
        promise='intermediates = "bf16"\n',
        dtype=dtype,
    )
