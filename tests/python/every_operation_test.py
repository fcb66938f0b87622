"""Each operation has a PyTorch peer and a Triton starter, and they pass."""

CONVOLUTION = "n=1 c=4 k=2 groups=2 bias=1 layout=last"
PLANE = f"{CONVOLUTION} size=5x4 filter=3x2 stride=2x1 pad=2:0x1"
VOLUME = f"{CONVOLUTION} size=3x2x4 filter=2x1x2 dilation=2x1x1 pad=0x0x0:1"
NETWORK = "batch=5 inputs=3 width=9 hidden=1 outputs=2 last=tanh"
GROUPS = "n=2 c=6 groups=2 size=3x5 layout=last"
# Tiny, since the interpreter is slow.
CASES = {
    "attention": "batch=1 heads=2 kv_heads=1 queries=3 keys=35 dim=5 causal=bottom-right",
    "matmul": "batch=2 m=3 n=5 k=35 bias=1 activation=gelu",
    "softmax": "rows=3 cols=35 scale=0.5",
    "groupnorm-backward": f"{GROUPS} activation=swish",
    **dict.fromkeys(["conv2d", "conv2d-dgrad", "conv2d-wgrad"], PLANE),
    **dict.fromkeys(["conv3d", "conv3d-dgrad", "conv3d-wgrad"], VOLUME),
    **dict.fromkeys(["mlp-infer", "mlp-train"], NETWORK),
    **dict.fromkeys(["groupnorm", "groupnorm-swish"], GROUPS),
    **dict.fromkeys(["layernorm", "rmsnorm", "layernorm-swish"], "rows=3 cols=35"),
    **dict.fromkeys(["layernorm-backward", "rmsnorm-backward"], "rows=3 cols=35"),
    **dict.fromkeys(["sgd", "adam", "lion"], "count=35 decay=0.1"),
}


def assert_each_passes(command, dtype, *arguments):
    options = ["--no-builtin", "--device", "cpu", "--verify-only", "--shrink", "0", "--dtype", dtype]
    run = command(*arguments, *options, "--case", *(f"{name} {keys}" for name, keys in CASES.items()))
    assert run.returncode == 0, run.stdout + run.stderr
    passed = {result["case"]["operation"] for result in command.results() if result["verdict"] == "pass"}
    assert passed == CASES.keys(), run.stdout


def test_no_operation_is_left_out(command):
    assert {line.split("/")[0] for line in command("list", "--suite", "smoke").stdout.split()} == CASES.keys()


def test_pytorch_is_a_peer(command):
    assert_each_passes(command, "f32", "--peer", "torch.eager")
    assert all(result["is_peer"] and result["kernel"] == "torch.eager" for result in command.results())


def test_eager_peers_promise_what_they_keep_and_leave_other_kernels_their_settings(command):
    source = """
        import torch

        @nnbench.kernel("softmax")
        def mine(x, scale):
            assert torch.backends.cudnn.allow_tf32
            return (x.float() * scale).softmax(1).to(x.dtype)
        """
    cases = [
        "softmax rows=3 cols=35 scale=1|0.3",
        "layernorm-swish rows=3 cols=35",
        f"matmul {CASES['matmul']}",
    ]
    cases = [f"{case} dtype=f16|bf16" for case in cases]
    run = command.on_source(source, "--peer", "torch.eager", "--verify-only", "--case", *cases)
    assert run.returncode == 0, run.stdout + run.stderr
    peers = [result for result in command.results() if result["is_peer"]]
    assert {result["verdict"] for result in peers} == {"pass"}, run.stdout
    assert [result["promise"]["intermediates"] for result in peers] == ["f32"] * 2 + ["f16", "bf16"] * 2 + [
        "f32"
    ] * 2


def test_triton_starters_pass(command):
    for operation in CASES:
        assert command("new", operation, operation, "--language", "triton").returncode == 0
    assert_each_passes(command, "f16", "--kernel", *(f"{operation}.py" for operation in CASES))
