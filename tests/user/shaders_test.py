"""GLSL and HLSL as projects really write them, run on lavapipe with only a manifest."""

import pytest

GLSL = """#version 450
#include "head.glsl"
layout(local_size_x_id = 3) in;
layout(constant_id = 40) const bool decays = false;
layout(constant_id = 7) const float sign = 1;
layout(binding = 0) buffer W { A_TYPE w[]; };
layout(binding = 1) readonly buffer G { A_TYPE g[]; };
layout(binding = 2) readonly buffer P { float rates[2]; };
layout(set = 1, binding = 0) uniform U { uint count; float scales[2]; } u;
layout(set = 1, binding = 1) buffer Unused { float unused[]; };
void main() {
    const uint i = gl_GlobalInvocationID.x + p.T;
    if (i >= u.count) return;
    const float step = float(g[i]) * u.scales[1] + (decays ? rates[1] * float(w[i]) : 0);
    w[i] = A_TYPE(float(w[i]) - sign * rates[0] * step * FACTOR);
}
"""
HEAD = """#extension GL_EXT_shader_16bit_storage : require
layout(push_constant) uniform Push { uint T; } p;
"""
GLSL_MANIFEST = """include = ["shared files"]
defines = { A_TYPE = "T" }
flags = ["-O", "-DFACTOR=1"]
[buffer.rates]
values = ["f32:lr", "f32:decay"]
[buffer.sizes]
values = ["w_bytes / element_bytes", "f32:0", "f32:grad_scale"]
[[launch]]
args = ["w", "u32:0", "g", "rates", "sizes", "null"]
constants = { 3 = 32, 40 = true, 99 = 5 }
grid = ["ceil(count / 32)"]
"""
HLSL = """cbuffer Settings : register(b0) { uint count; float lr; float decay; float scale; };
RWStructuredBuffer<float> w : register(u0);
StructuredBuffer<float> g : register(t0);
[numthreads(64, 1, 1)]
void CSMain(uint3 id : SV_DispatchThreadID) {
    if (id.x < count) w[id.x] -= lr * (g[id.x] * scale + decay * w[id.x]);
}
"""


def write_glsl(bench, old="", new=""):
    assert old in GLSL_MANIFEST
    bench.write("shared files/head.glsl", HEAD)
    bench.manifest(bench.write("k.comp", GLSL), GLSL_MANIFEST.replace(old, new), ["f16", "f32"])


def test_glsl_runs_with_its_includes_defines_constants_and_small_buffers(bench):
    write_glsl(bench)
    assert "2 pass" in bench.check("llvmpipe", case="sgd count=301 lr=0.1 decay=0.1")
    assert "bytes of SPIR-V" in bench("compile", "k.toml")
    bench.write("shared files/head.glsl", HEAD + "#undef FACTOR\n#define FACTOR 2\n")
    bench.check("llvmpipe", status=1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"T"', '"float16_t"', "has f16 elements, and the tensor w is f32"),
        ('"T"', '"double"', "has f64 elements, and the tensor w is f32"),
        (', "sizes", "null"', "", "resource at binding 0, resource at binding 1, resource at binding 2"),
        ('"f32:0", ', "", "lists 2, and the shader's"),
        ('"f32:0"', "0", "is f32; check the order"),
        ('"sizes", "null"', '"g", "null"', "is a uniform buffer"),
        ('"rates", "sizes"', '"null", "sizes"', "cannot be null"),
        ('"u32:0"', '"count"', 'needs its type, as in "i32:count"'),
        ('["shared files"]', '["gone"]', "there is no folder"),
        ('include = ["shared files"]', "", "head.glsl"),
        ("grid =", 'entry = "other"\ngrid =', "no entry point 'void other()'"),
        ("grid =", 'buffers = ["w"]\ngrid =', "give one or the other"),
        ("3 = 32", "three = 32", "a constant's id"),
        ("[buffer.rates]", 'omits = ["w"]\n[buffer.rates]', "not an optional output of sgd"),
        ("[buffer.rates]", "[buffer.g]", "has the name of a tensor"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(bench, old, new, cause):
    write_glsl(bench, old, new)
    assert cause in bench.check("llvmpipe", status=2)


def test_a_missing_compiler_is_named(bench):
    write_glsl(bench)
    assert "NNBENCH_GLSLC is /gone" in bench("compile", "k.toml", status=2, NNBENCH_GLSLC="/gone")


def test_hlsl_registers_that_overlap_are_bound_in_the_order_t_u_b(bench):
    rest = """[buffer.settings]
    values = ["count", "f32:lr", "f32:decay", "f32:grad_scale"]
    [[launch]]
    entry = "CSMain"
    buffers = ["g", "w", "settings"]
    grid = ["ceil(count / 64)"]"""
    bench.manifest(bench.write("k.hlsl", HLSL), rest)
    assert "1 pass" in bench.check("llvmpipe")


def test_each_launch_may_have_its_own_source(bench):
    bench.write(
        "step.comp",
        """#version 450
        layout(binding = 0) buffer A { float w[]; };
        layout(binding = 1) buffer B { float g[]; };
        layout(binding = 2) buffer C { float steps[]; };
        layout(push_constant) uniform P { float scale; };
        void main() { const uint i = gl_WorkGroupID.x; steps[i] = g[i] * scale + DECAY * w[i]; }""",
    )
    apply = """RWStructuredBuffer<float> w, steps;
    [numthreads(1, 1, 1)] void main(uniform float lr, uint3 i : SV_GroupID) { w[i.x] -= lr * steps[i.x]; }"""
    rest = """workspace = "256 + w_bytes"
    [[launch]]
    source = "step.comp"
    defines = { DECAY = "f32:decay" }
    args = ["w", "g", "workspace + 256", "f32:grad_scale"]
    grid = ["count"]
    [[launch]]
    args = ["f32:lr", "w", "workspace + 256"]
    grid = ["count"]"""
    bench.manifest(bench.write("apply.slang", apply), rest)
    bench.run("llvmpipe")
    assert bench.results()["results"][0]["verdict"] == "pass"
