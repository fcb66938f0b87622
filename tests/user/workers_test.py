"""Several workers on one device give what one gives."""

import re

SOURCE = """
[shader("compute")] [numthreads(64, 1, 1)]
void main(uniform float* w, uniform float* g, uniform uint count, uniform float lr, uniform float decay,
          uniform float scale, uint3 thread : SV_DispatchThreadID) {
    const uint i = thread.x;
    if (count == 102) while (g[0] != 1e30) w[0] += 1;
    if (count == 103) *(float*)uint64_t(8 * count) = 1;
    if (i < min(count, 20) && thread.y == 0) w[i] -= lr * (scale * g[i] + decay * w[i]);
}
"""
# lavapipe ends any one loop early, so a hang also needs a vast grid.
LAUNCH = """
[[launch]]
buffers = ["w", "g"]
scalars = ["count", "f32:lr", "f32:decay", "f32:grad_scale"]
grid = ["count == 102 ? 65535 : 1", "count == 102 ? 65535 : 1", 1]
"""


def sweep(bench, counts, *words):
    bench.manifest(bench.write("k.slang", SOURCE).name, LAUNCH)
    case = f"sgd count={counts} dtype=f32"
    text = bench(
        "--kernel", "k.toml", "--no-builtin", "--device", "llvmpipe", "--case", case, *words, status=1
    )
    return text, bench.results()["results"]


def test_results_keep_their_order_and_values(bench):
    def outcome(workers):
        text, results = sweep(bench, "4|5|30|6|7|31|8", "--verify-only", "--workers", workers)
        assert sum(bool((each["failure"] or {}).get("smallest_case")) for each in results) == 1
        rows = [
            (each["case"]["id"], each["verdict"], each["error_ratio"], each["checks"]) for each in results
        ]
        return re.findall(r"^sgd/\S+", text, re.MULTILINE), rows

    headings, rows = outcome(1)
    assert len(headings) >= len(rows) == 7
    assert outcome(3) == (headings, rows)


def test_a_hang_or_a_crash_costs_no_other_workers_result(bench):
    # The others wait for the hang for as long as the limit, and then for their own turns.
    _, results = sweep(bench, "4|102|5|103|6|7", "--workers", 3, "--timeout", 5)
    assert [each["verdict"] for each in results] == ["pass", "timeout", "pass", "crash", "pass", "pass"]
    assert all(each["timing"] for each in results if each["verdict"] == "pass")
    assert bench.results()["devices"][0]["limits"]["vulkan"]["copy_gbps"] > 0
