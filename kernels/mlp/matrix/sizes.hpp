#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// The host's side of sizes.slang: the levels' sizes in units, padded units or tiles.
struct Sizes {
    Index inputs = 0;
    Index width = 0;
    Index hidden = 0;
    Index outputs = 0;

    [[nodiscard]] Index at(Index level) const {
        return level == 0 ? inputs : level > hidden ? outputs : width;
    }
    [[nodiscard]] Index first_weight(Index layer) const {
        return layer == 0 ? 0 : (inputs + (layer - 1) * width) * width;
    }
    [[nodiscard]] Index weight_count() const { return first_weight(hidden) + at(hidden) * outputs; }
    [[nodiscard]] Index bias_count() const { return hidden * width + outputs; }

    void append_to(std::vector<Argument>& arguments) const {
        arguments.insert(arguments.end(), {word(inputs), word(width), word(hidden), word(outputs)});
    }
};

/// The network's sizes, and the flags that follow them in a shader's arguments.
inline void append_units(const Network& network, std::vector<Argument>& arguments) {
    Sizes{network.inputs, network.width, network.hidden, network.outputs}.append_to(arguments);
    arguments.insert(arguments.end(),
                     {word(network.has_bias), word(network.is_column_major), word(network.is_aligned)});
}

/// A shader that imports network.slang, whose constants come first.
inline Program specialised_for(const Network& network, std::string_view stem,
                               std::initializer_list<Index> further_constants = {}) {
    Program program = slang_program(
        stem, {network.inputs, network.width, network.hidden, network.outputs, word(network.activation),
               word(network.last), network.has_bias, network.is_column_major});
    for (const Index constant : further_constants) program.constants.push_back(word(constant));
    return program;
}

/// Takes room at the end of the plan's workspace.
inline BufferRef reserve(Plan& plan, Index bytes) {
    const Index offset = round_up(plan.workspace_bytes, 256);
    plan.workspace_bytes = offset + bytes;
    return workspace(offset);
}

}  // namespace nnbench::mlp
