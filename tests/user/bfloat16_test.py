"""A Slang kernel that was written for half and float, with T = bfloat16."""

LAUNCH = """
[[launch]]
buffers = ["w", "g"]
scalars = ["count", "f32:lr", "f32:decay", "f32:grad_scale"]
grid = ["ceil(count / 64)", 1, 1]
"""

SOURCE = """RWStructuredBuffer<T> w;
groupshared T tile[64];

[shader("compute")] [numthreads(64, 1, 1)]
void main(uniform T* g, uniform uint count, uniform float lr, uniform float decay, uniform float scale,
          uint i : SV_DispatchThreadID) {
    tile[i % 64] = i < count ? g[i] : 0;
    if (i >= count) return;
    float step = scale * tile[i % 64];
    step += w[i] * decay;
    STATEMENT
    w[i] = (T)(w[i] - lr * step);
}
"""

# Each holds, or else the kernel spoils its result.
CONDITIONS = [
    "T(1.00390625) == 1 && T(1.01171875) == 1.015625",  # Ties go to even.
    "T(1.0040) == 1.0078125 && T(3.4e38) > 3.4e38",
    "isnan(float(T(asfloat(0x7fffffff - count)))) && isnan(float(T(asfloat(0xff800000 + count))))",
    "T(255) * 1.5 == 382.5 && 3 * T(255) == 765",  # With a float or an integer, it computes in f32.
    "T(255) * T(1.5) == 382 && -T(2) + T(1) < 0",
    "max(T(2), 2.5) == 2.5 && sqrt(T(4)) == 2 && fma(T(3), 0.5, T(1)) == 2.5",
    "pair.y == 9 && (pair * T(2)).x == 18 && int(T(7.5)) == 7",
]


def check(bench, statement, status=0):
    bench.write("mine.slang", SOURCE.replace("STATEMENT", statement))
    bench.manifest("mine.slang", LAUNCH, dtypes=["bf16"])
    return bench.check("llvmpipe", case="sgd count=131 dtype=bf16", status=status)


def test_it_converts_and_computes_as_half_does(bench):
    assignments = (
        "T sum = 1; sum += T(2); sum *= 1.5; float wide = 1; wide -= sum; float2 pair = 2; pair *= sum;"
    )
    check(bench, f"{assignments} if (!(wide == -3.5 && {' && '.join(CONDITIONS)})) step = 1e6;")


def test_a_false_condition_fails(bench):
    check(bench, "if (!(T(1.0040) == 1)) step = 1e6;", status=1)


def test_errors_keep_their_lines(bench):
    assert "mine.slang:11" in check(bench, "step += unknown;", status=2)


def test_macros_may_have_names_that_the_type_uses_inside(bench):
    bench.write("mine.slang", SOURCE.replace("STATEMENT", "step *= N * B * value * a;"))
    bench.manifest("mine.slang", "defines = { N = 1, B = 1, value = 1, a = 1 }\n" + LAUNCH, dtypes=["bf16"])
    bench.check("llvmpipe", case="sgd count=131 dtype=bf16")
