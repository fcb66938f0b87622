"""CUDA, HIP, binaries and host functions. There is no GPU, so they are compiled, or run on the emulator."""

import os
import re
import shutil
import subprocess

import pytest

# tests.cmake names the platforms that this build has.
PLATFORMS = os.environ["NNBENCH_PLATFORMS"].split(",")
NVCC = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
needs_cuda = pytest.mark.skipif("cuda" not in PLATFORMS, reason="built without CUDA")
needs_rocm = pytest.mark.skipif("rocm" not in PLATFORMS, reason="built without ROCm")

STEP = """[[launch]]
entry = "step"
args = ["w", "g", "i32:count", "f32:lr", "f32:decay", "f32:grad_scale"]
grid = ["ceil(count / 64)"]
workgroup = [64]
"""
TEMPLATE = """[[launch]]
entry = "demo::step"
specialize = ["T", 128]
args = ["i64:count", "w", "f32:lr", "g", "f32:decay", "f32:grad_scale"]
grid = ["ceil(count / 128)"]
workgroup = [128]
"""
CALL = """[call]
entry = "demo::launch"
specialize = ["T"]
args = ["w", "g", "i64:count", "f32:lr", "f32:decay", "f32:grad_scale", "stream"]
"""
LIBRARY = """namespace demo {
void step(signed char sign, float* w, double lr, const float* g, const float* absent, long count,
          void* stream, const float* rates, int one, bool yes) {
    if (absent || !stream || sign != -1 || one != 1 || !yes) return;
    for (long i = 0; i < count; ++i) w[i] -= float(lr) * (g[i] * rates[1] + rates[0] * w[i]);
}
}"""
LIBRARY_CALL = """[buffer.rates]
values = ["f32:decay", "f32:grad_scale"]
[call]
entry = "demo::step"
args = ["i8:-1", "w", "f64:lr", "g", "null", "i64:count", "stream", "rates", "i32:1", "bool:count"]
"""


def tool(bench, *words):
    done = subprocess.run([*map(str, words)], cwd=bench.folder, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def nvcc(bench, *words):
    return tool(bench, NVCC, "-x", "cu", bench.sources / "plain.hip", *words)


@needs_cuda
def test_a_whole_cuda_program_compiles_as_it_is(bench):
    bench.manifest(bench.sources / "program.cu", TEMPLATE, ["bf16"])
    assert "512 bytes of static shared memory" in bench("compile", "k.toml", "--architecture", "sm_90a")
    assert "NNBENCH_NVCC is /gone" in bench("compile", "k.toml", status=2, NNBENCH_NVCC="/gone")
    bench.manifest(bench.sources / "program.cu", CALL)
    assert re.search(r"demo::step<float, 64u, true>: \d+ registers", bench("compile", "k.toml"))


@needs_cuda
@pytest.mark.parametrize(("suffix", "architecture"), [("cubin", "sm_80"), ("ptx", "sm_90"), ("hip", "sm_90")])
def test_registers_and_spills_agree_with_ptxas(bench, suffix, architecture):
    log = nvcc(bench, "-DSPILLS", f"-arch={architecture}", "-cubin", "-Xptxas=-v", "-o", "k.cubin")
    registers, stack = re.search(r"Used (\d+) reg", log)[1], re.search(r"(\d+) bytes stack frame", log)[1]
    assert int(stack) >= 400
    if suffix == "ptx":
        nvcc(bench, "-DSPILLS", "-arch=sm_90", "-ptx", "-o", "k.ptx")
    if suffix == "hip":
        bench.manifest(bench.sources / "plain.hip", "flags = ['-DSPILLS']\n" + STEP)
    else:
        bench.manifest(f"k.{suffix}", STEP)
    said = bench("compile", "k.toml", "--architecture", architecture)
    assert f"step: {registers} registers, {stack} bytes of spills" in said


@needs_cuda
@pytest.mark.parametrize("suffix", ["cubin", "ptx"])
def test_a_binary_that_does_not_fit_exits_2_with_the_cause(bench, suffix):
    nvcc(bench, "-arch=sm_90", f"-{suffix}", "-o", f"k.{suffix}")
    for old, new, architecture, cause in [
        ("", "", "sm_80", "built for sm_90, and does not run on sm_80"),
        ("", "", "gfx942", "does not run on gfx942"),
        ('"step"', '"stop"', "sm_90", "there is no entry 'stop'; it has step"),
        ('"g", ', "", "sm_90", "passes 5 arguments, and step takes 6"),
        ("i32:", "i64:", "sm_90", "argument 3, 'i64:count', is an integer of 8 bytes"),
    ]:
        bench.manifest(f"k.{suffix}", STEP.replace(old, new))
        assert cause in bench("compile", "k.toml", "--architecture", architecture, status=2)
    assert "does not run on emulator" in bench.check("emulator", status=2)
    whole = (bench.folder / f"k.{suffix}").read_bytes()
    bench.manifest(f"k.{suffix}", STEP)
    for size in (0, 10, 100):
        (bench.folder / f"k.{suffix}").write_bytes(whole[:size])
        assert f"k.{suffix}: it is" in bench("compile", "k.toml", status=2)


@needs_rocm
def test_hipcc_compiles_host_code_and_its_code_objects_are_read(bench):
    source = "#include <hip/hip_runtime.h>\n#include <cstdio>\n" + (bench.sources / "plain.hip").read_text()
    bench.manifest(bench.write("k.hip", source + 'int main() { puts("hello"); }\n'), STEP)
    figures = re.search(r"step: \d+ registers.*", bench("compile", "k.toml", "--architecture", "gfx90a"))[0]
    tool(bench, "hipcc", "--genco", "--offload-arch=gfx90a", "-O3", "k.hip", "-o", "k.hsaco")
    bench.manifest("k.hsaco", STEP)
    assert figures in bench("compile", "k.toml", "--architecture", "gfx90a")
    assert "built for gfx90a" in bench("compile", "k.toml", "--architecture", "gfx1100", status=2)


def test_a_kernel_that_takes_another_dtype_is_refused(bench):
    bench.manifest(bench.sources / "plain.hip", STEP, ["f16"])
    assert "the tensor w is f16" in bench.check("emulator", case="sgd count=5 dtype=f16", status=2)


def test_a_shared_library_s_function_is_called_checked_and_timed(bench):
    tool(bench, os.environ["CXX"], "-shared", "-fPIC", bench.write("k.cpp", LIBRARY), "-o", "k.so")
    bench.manifest("k.so", LIBRARY_CALL)
    bench.run("emulator")
    assert bench.results()["results"][0]["timing"]["median_us"] > 0
    for old, new, status, cause in [
        ("i32:1", "i32:2", 1, "fail"),
        ("f64:lr", "f32:lr", 2, "takes a floating-point number of 8 bytes there"),
        ("demo::step", "step", 2, "there is no entry 'step'; it has demo::step"),
        ("[call]", "[[launch]]\ngrid = [1]", 2, "needs [call]"),
    ]:
        bench.manifest("k.so", LIBRARY_CALL.replace(old, new))
        assert cause in bench.check("emulator", status=status)
