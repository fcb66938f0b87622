import numpy as np
import onnx
import pytest

BRANCH = "b () => (float[n] z) { z = Identity(x) }"


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            "(float[n] x) => (float[n] y) { y = Frob(x) }",
            r'node 0 \(Frob "y"\): opset 23 has no such operator',
        ),
        ("(float[n] x) => (float[n] y) { y = own.Relu(x) }", r"node 0 \(own.Relu"),
        ("(float[n, n] x) => (float y) { t = Relu(x) y = Det(t) }", r"node 1 \(Det.*not supported"),
        (
            "(float[n] x, bool c) => (float[n] y)"
            f"{{ y = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}> }}",
            r"node 0 \(If.*loops and branches",
        ),
        ("(float[n] x) => (float[n] y) { y = Add(x, z) }", r'node 0 .*"z" is not defined'),
        ("(float[n] x) => (float[n] y) { y = Relu(x) y = Relu(x) }", r"node 1 .*defined twice"),
        ("(float[n] x) => (float[n] y) { z = Relu(x) }", r'the output "y": no node computes it'),
        ("(float[n] x) => (float[n] y) { y = Relu(x, x) }", r"node 0 \(Relu"),
        ("(float[n] x) => (float[n] y) { y = Relu<slope = 1>(x) }", r"node 0 \(Relu.*slope"),
        ("(float[n] x) => (float[5] y) { y = Relu(x) }", r"the shape \[4\], which is not the declared"),
        ("(float[n] x) => (int64[n] y) { y = Relu(x) }", r"another type"),
        ("(uint8[n] x) => (uint8[n] y) { y = Abs(x) }", r'the input "x": the type uint8'),
        ("(float[n] x, int64[n] k) => (float[n] y) { y = Add(x, k) }", r"node 0 \(Add"),
        ("(float[n, 3] x) => (float[] y) { y = MatMul(x, x) }", r"node 0 \(MatMul"),
        ("(float[n] x, int64[1] s) => (float[] y) { y = Reshape(x, s) }", r"node 0 .*depends on the values"),
        ("(float[1, 3, n] x, float[2, 2, 1] w) => (float[] y) { y = Conv(x, w) }", r"node 0 \(Conv"),
        ("(float[1, 1, n] x, float[1, 1, 5] w) => (float[] y) { y = Conv<strides = [2]>(x, w) }", "window"),
        (
            "(float[1, 1, n] x) => (float[] y) { y = MaxPool<kernel_shape = [2], strides = [0]>(x) }",
            "strides",
        ),
        (
            "(float[n] x) => (float[] y) <int64[1] k = {4}> { y = Gather(x, k) }",
            r"node 0 .*index 4 lies outside",
        ),
        (
            "(float[99999, 1] a, float[99999] b) => (float[] y) { y = Add(a, b) }",
            r"node 0 .*limit of 268435456",
        ),
        ("(float[16384, 16384] a) => (float[] y) { y = MatMul(a, a) }", r"node 0 .*limit"),
        ("(float[n] x) => (float[n] y) { y = Relu(x) ", "not ONNX text"),
    ],
)
def test_bad_graphs(graphs, graph, message):
    with pytest.raises(graphs.Refused, match=message):
        graphs.solve_text(f"g {graph}")


def test_too_many_nodes(graphs):
    nodes = " ".join(f"t{at + 1} = Relu(t{at})" for at in range(10001))
    with pytest.raises(graphs.Refused, match="limit of 10000"):
        graphs.solve_text(f"g (float[n] t0) => (float[n] t10001) {{ {nodes} }}")


@pytest.mark.parametrize("opset", [7, 999])
def test_opsets_out_of_range(graphs, opset):
    with pytest.raises(graphs.Refused, match=f"its opset is {opset}"):
        graphs.solve_text("g (float[n] x) => (float[n] y) { y = Relu(x) }", opset=opset)


def test_external_data_is_read_only_from_beside_the_model(graphs, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for path in (folder / "w.bin", tmp_path / "outside.bin"):
        np.arange(4, dtype=np.float32).tofile(path)
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    (folder / "up").symlink_to(tmp_path)

    def solve(location, offset=4):
        model = graphs.model("y = Neg(w)", {"w": np.zeros(3, np.float32)})
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
        model.graph.initializer[0].ClearField("raw_data")
        (folder / "g.onnx").write_bytes(model.SerializeToString())
        return graphs.solve_file(folder / "g.onnx")

    assert solve("w.bin").values[0].tolist() == [-1, -2, -3]
    for location in (
        "../outside.bin",
        str(tmp_path / "outside.bin"),
        "link.bin",
        "up/outside.bin",
        "none.bin",
    ):
        with pytest.raises(graphs.Refused, match='the initializer "w"'):
            solve(location)
    with pytest.raises(graphs.Refused, match="does not hold its 12 bytes"):
        solve("w.bin", offset=8)
