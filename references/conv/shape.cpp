#include "references/conv/shape.hpp"

#include <algorithm>
#include <span>
#include <string>

namespace nnbench {

ConvShape ConvShape::of(const Case& problem) {
    const auto axis = [&](char letter) {
        const auto size = [&](const std::string& stem) { return problem.size(stem + '_' + letter); };
        return ConvAxis{.in = size("in"),
                        .out = size("out"),
                        .filter = size("filter"),
                        .stride = size("stride"),
                        .dilation = size("dilation"),
                        .pad = size("pad"),
                        .pad_end = size("pad_end")};
    };
    return {.n = problem.size("n"),
            .c = problem.size("c"),
            .k = problem.size("k"),
            .groups = problem.size("groups"),
            .bias = problem.size("bias") != 0,
            .layout = problem.layout,
            .axes = {axis('d'), axis('h'), axis('w')}};
}

bool ConvShape::suits_winograd() const {
    return std::ranges::all_of(std::span(axes).subspan(1), [](const ConvAxis& axis) {
        return axis.filter == 3 && axis.stride == 1 && axis.dilation == 1;
    });
}

}  // namespace nnbench
