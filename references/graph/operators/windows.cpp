#include "references/graph/operators/windows.hpp"

#include <algorithm>

namespace nnbench::graph {

IndexRange Window::taps_within(Index window, Index begin, Index end) const {
    const auto taps_before = [&](Index limit) {
        return std::min(ceil_div(std::max<Index>(limit - place(window, 0), 0), dilation), taps);
    };
    return {taps_before(begin), taps_before(end)};
}

std::vector<Window> windows_of(const Lowering& lowering, const Shape& windowed, const Shape& counted,
                               const Shape& kernel) {
    const std::size_t rank = kernel.size();
    require(rank > 0 && windowed.size() == rank + 2 && counted.size() == rank + 2,
            "its kernel does not fit the rank of its input");
    const auto list = [&](std::string_view name, std::size_t size, Index usual) {
        const Shape given = lowering.integers(name);
        require(given.empty() || given.size() == size, std::string(name) + " has the wrong length");
        return given.empty() ? Shape(size, usual) : given;
    };
    const Shape strides = list("strides", rank, 1);
    const Shape dilations = list("dilations", rank, 1);
    const Shape pads = list("pads", 2 * rank, 0);
    const Shape extra = list("output_padding", rank, 0);
    const std::string automatic = lowering.text("auto_pad");
    const bool is_same = automatic == "SAME_UPPER" || automatic == "SAME_LOWER";
    require(is_same || automatic == "NOTSET" || automatic == "VALID", "its auto_pad is unknown");

    std::vector<Window> windows;
    for (std::size_t each = 0; each < rank; ++each) {
        Window window{static_cast<Index>(each) + 2,
                      windowed[each + 2],
                      counted[each + 2],
                      kernel[each],
                      strides[each],
                      dilations[each],
                      pads[each],
                      pads[rank + each]};
        require(window.count > 0 && window.size > 0 && window.taps > 0,
                "its window is larger than its input");
        if (is_same || lowering.has("output_shape")) {
            const Index reach = (window.count - 1) * window.stride + (window.taps - 1) * window.dilation + 1;
            const Index total = std::max<Index>(reach + extra[each] - window.size, 0);
            window.pad = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
            window.pad_after = total - window.pad;
        }
        // ONNX's inference rounds a negative count of steps up to none.
        require(lowering.node().type == "ConvTranspose" || lowering.integer("ceil_mode") != 0 ||
                    window.place(0, window.taps - 1) < window.size + window.pad_after,
                "its window is larger than its input");
        windows.push_back(window);
    }
    return windows;
}

}  // namespace nnbench::graph
