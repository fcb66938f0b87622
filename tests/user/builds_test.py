"""The code that is checked is the code that the manifest describes: never a stale or another form's."""

import os
import shutil

import pytest
from compiled_test import NVCC, STEP, needs_cuda, tool

KERNEL = """__global__ void step(float* w, const float* g, int count, float lr, float decay, float scale) {
    __shared__ volatile float tile[TILE];
    tile[threadIdx.x] = g[threadIdx.x];
    w[threadIdx.x] = tile[count];
}
"""
CALL = '[call]\nentry = "run"\nargs = ["w", "g", "i64:count", "f32:lr", "f32:decay", "f32:grad_scale"]\n'
SIGNATURE = "(float* w, const float* g, long count, float lr, float decay, float scale)"


def count_nvcc_runs(bench, monkeypatch):
    log = bench.write("tools/log", "")
    wrapper = bench.write("tools/nvcc", f'#!/bin/sh\necho >>"{log}"\nexec "{NVCC}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("NNBENCH_NVCC", str(wrapper))
    return lambda: len(log.read_text())


@needs_cuda
def test_a_header_that_a_flag_names_is_read_anew_from_the_manifest_s_folder(bench):
    bench.write("sub/k.hip", "// Launch it as step<<<grid, 64>>>(...), from int main().\n" + KERNEL)
    bench.write("sizes.h", "#error the working folder's\n")
    bench.manifest("k.hip", "flags = ['--pre-include=sizes.h']\n" + STEP, file="sub/k.toml")
    for tile in (64, 128):
        bench.write("sub/sizes.h", f"#define TILE {tile}\n")
        assert f"{4 * tile} bytes of static" in bench("compile", "sub/k.toml")


@needs_cuda
@pytest.mark.parametrize("suffix", ["hip", "cu"])
def test_a_template_s_argument_is_still_a_macro_where_the_source_tests_for_it(bench, suffix):
    bench.write("twice.h", "template <typename T> __device__ T twice(T x) { return x + x; }\n")
    text = '#include "twice.h"\n#ifndef TILE\n#define TILE 8\n#endif\ntemplate <int size> ' + KERNEL
    bench.manifest(bench.write(f"k.{suffix}", text), STEP + 'specialize = ["TILE"]\n[tune]\nTILE = [64]\n')
    assert "256 bytes of static" in bench("compile", "k.toml")


@needs_cuda
def test_tunings_of_the_launch_share_one_run_of_nvcc(bench, monkeypatch):
    runs = count_nvcc_runs(bench, monkeypatch)
    rest = "defines = { TILE = 512 }\n" + STEP.replace("64]", '"BLOCK"]') + "[tune]\nBLOCK = [64, 128]\n"
    bench.manifest(bench.write("k.cu", KERNEL), rest)
    assert (bench("compile", "k.toml").count("2048 bytes of static"), runs()) == (2, 1)
    bench.manifest("k.cu", rest.replace("512", '"2 * BLOCK"'))
    said = bench("compile", "k.toml")
    assert "512 bytes of static" in said
    assert "1024 bytes of static" in said


@needs_cuda
def test_nvcc_links_again_when_an_archive_changes(bench, monkeypatch):
    runs = count_nvcc_runs(bench, monkeypatch)
    tool(
        bench, os.environ["CXX"], "-fPIC", "-c", bench.write("lib/mine.cpp", "void mine() {}"), "-o", "mine.o"
    )
    tool(bench, "ar", "rcs", "lib/libmine.a", "mine.o")
    source = bench.write("k.cu", f"void mine();\nvoid run{SIGNATURE} {{ mine(); }}\n")
    bench.manifest(source, "flags = ['-Llib', '-lmine']\n" + CALL)
    bench("compile", "k.toml")
    first = runs()
    bench("compile", "k.toml")
    assert runs() == first
    bench.write("lib/libmine.a", "no archive")
    assert "it does not compile" in bench("compile", "k.toml", status=2)


@needs_cuda
def test_a_library_for_another_card_is_refused(bench):
    targets = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90a,code=compute_90a"]
    source = bench.write(
        "k.cu", f"__global__ void step() {{}}\nvoid run{SIGNATURE} {{ step<<<1, 1>>>(); }}\n"
    )
    tool(bench, NVCC, "-shared", "-Xcompiler=-fPIC", *targets, source, "-o", "k.so")
    bench.manifest("k.so", CALL)
    for architecture in ("sm_86", "sm_90"):
        bench("compile", "k.toml", "--architecture", architecture)
    for architecture in ("sm_75", "sm_100", "gfx942"):
        said = bench("compile", "k.toml", "--architecture", architecture, status=2)
        assert f"built for sm_80 and sm_90a, and does not run on {architecture}" in said


@needs_cuda
@pytest.mark.parametrize(
    ("suffix", "element", "dtype"),
    [("hip", "half", "bf16"), ("hip", "double", "f32"), ("cu", "__half", "bf16")],
)
def test_a_pointer_to_another_real_type_is_refused(bench, suffix, element, dtype):
    source = f'extern "C" __global__ void step({element}*, const void*, int, float, float, float) {{}}\n'
    bench.manifest(bench.write(f"k.{suffix}", source), STEP, [dtype])
    said = bench("compile", "k.toml", status=2)
    assert f"argument 1 points to elements of another type, and the tensor w is {dtype}" in said


@needs_cuda
@pytest.mark.parametrize(("parameters", "word"), [("float*", "fewer"), (", ".join(["float*"] * 9), "more")])
def test_a_wrong_count_of_arguments_says_which_way(bench, parameters, word):
    bench.manifest(bench.write("k.hip", f"__global__ void step({parameters}) {{}}\n"), STEP)
    assert f"passes 6 arguments, and the kernel takes {word}" in bench("compile", "k.toml", status=2)


@needs_cuda
@pytest.mark.parametrize("suffix", ["hip", "cu"])
def test_a_wrong_entry_is_one_error(bench, suffix):
    bench.manifest(bench.write(f"k.{suffix}", "#define TILE 64\n" + KERNEL), STEP.replace("step", "stop"))
    said = bench("compile", "k.toml", status=2)
    assert 'identifier "stop" is undefined' in said
    assert (said.count("error:"), "nnbench_signature" in said) == (1, False)
    assert "errors detected" not in said


def test_two_forms_cannot_share_the_name_of_a_library_that_they_need(bench):
    compiler = [os.environ["CXX"], "-shared", "-fPIC"]
    update = "for (long i = 0; i < count; ++i) w[i] -= SIGN * lr * (g[i] * scale + decay * w[i]);"
    core = bench.write("core.cpp", f"void core{SIGNATURE} {{ {update} }}")
    shell = f"void core{SIGNATURE};\nvoid run{SIGNATURE} {{ core(w, g, count, lr, decay, scale); }}"
    for folder, sign in (("old", 1), (".", -1)):
        bench.manifest("k.so", CALL, file=f"{folder}/k.toml")
        tool(bench, *compiler, core, f"-DSIGN={sign}", "-o", f"{folder}/libcore.so")
    tool(bench, *compiler, bench.write("k.cpp", shell), "-L.", "-lcore", "-Wl,-rpath,$ORIGIN", "-o", "k.so")
    shutil.copy(bench.folder / "k.so", bench.folder / "old")
    versus = ("--verify-only", "--versus", "old/k.toml")
    assert "another kernel has loaded" in bench.run("emulator", *versus, status=2)
    shutil.copy(bench.folder / "old/libcore.so", bench.folder)
    bench.run("emulator", *versus)

    bench.manifest("k.so", CALL, ["f16"])
    said = bench.check("emulator", case="sgd count=5 dtype=f16", status=2)
    assert "argument 1 of run points to float, and the tensor w is f16" in said
