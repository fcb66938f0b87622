#include "references/graph/operators/arithmetic.hpp"
#include "references/graph/operators/reductions.hpp"

namespace nnbench::graph {
namespace {

std::vector<Window> pool_windows(const Lowering& lowering) {
    const Shape& shape = lowering.input(0).shape;
    std::vector<Window> windows =
        windows_of(lowering, shape, lowering.output().shape, lowering.integers("kernel_shape"));
    for (Window& window : windows) {
        // Before opset 22 ONNX's inference counts a last window that starts in the padding. No runtime does.
        if (lowering.integer("ceil_mode") != 0 && window.place(window.count - 1, 0) >= window.size)
            --window.count;
    }
    return windows;
}

Operands lower_average_pool(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const std::vector<Window> windows = pool_windows(lowering);
    const bool counts_padding = lowering.integer("count_include_pad") != 0;
    Operand divisor = lowering.scalar(1, Element::i64);
    for (const Window& window : windows) {
        const auto counts = std::make_shared<Array>(generate(window.count, [&](Index number) {
            const IndexRange taps =
                counts_padding ? window.taps_within(number, -window.pad, window.size + window.pad_after)
                               : window.taps_within(number, 0, window.size);
            return static_cast<double>(taps.size());
        }));
        Shape shape(x.rank() - window.axis, 1);
        shape.front() = window.count;
        divisor = multiply(lowering, divisor, lowering.constant({shape, Element::i64, counts}));
    }
    return {divide(lowering, fold(lowering, x, by_windows(x.shape, windows), Combine::sum), divisor)};
}

}  // namespace

void add_pooling(LoweringTable& table) {
    table["AveragePool"] = lower_average_pool;
    table["MaxPool"] = [](Lowering& lowering) {
        const Operand& x = lowering.input(0);
        return Operands{fold(lowering, x, by_windows(x.shape, pool_windows(lowering)), Combine::maximum)};
    };
    table["GlobalAveragePool"] = [](Lowering& lowering) {
        const Operand& x = lowering.input(0);
        return Operands{mean_over(lowering, x, axes_between(2, x.rank()))};
    };
    table["GlobalMaxPool"] = [](Lowering& lowering) {
        const Operand& x = lowering.input(0);
        return Operands{reduce(lowering, x, axes_between(2, x.rank()), Combine::maximum)};
    };
}

}  // namespace nnbench::graph
