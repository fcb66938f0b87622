#pragma once

#include "references/graph/body.hpp"
#include "references/graph/instance.hpp"
#include "references/graph/operator.hpp"

namespace nnbench::graph {

/// An input, a constant, or an operator on the results of earlier steps.
struct Step {
    std::string label;  ///< Its node's.
    Element element = Element::real;
    Index count = 0;
    std::shared_ptr<const Array> constant;
    std::shared_ptr<const Operator> computes;
    std::vector<Index> operands;
    /// Whether a kernel may round the result to its element type.
    bool is_rounded = false;
    /// Whether it is an input, or only moves inputs.
    bool is_input = false;
    /// Whether it is an input that has values in the file, or only moves one.
    bool is_stored = false;
    /// Whether it depends on the values of any input.
    bool follows_inputs = false;
    InputUse use;

    /// The last step that reads it, the number of steps for an output, and −1 if no output needs it.
    Index last_reader = -1;
    /// Whether its errors reach an operator that mixes them, and so are followed with probes.
    bool is_probed = false;
    bool is_limit_only = true;  ///< Every step that reads it has it as a threshold's limit.
    /// Whether a table or a large constant goes into it, which may keep it far from 0 for ordinary inputs.
    bool may_be_offset = false;
};

struct Program {
    /// The first are the graph's inputs.
    std::vector<Step> steps;
    Index input_count = 0;
    std::vector<Index> outputs;
    /// Where no input or output is `float`, a `float` inside the graph means f32.
    bool follows_dtype = true;
};

/// Places among the operands of a maximum, a minimum, a comparison or a rectifier.
struct ThresholdSlots {
    std::size_t value = 0;
    std::optional<std::size_t> limit;  ///< None if it is 0.
};

/// If the step holds a value against a limit that ordinary data may never reach.
std::optional<ThresholdSlots> threshold_of(const Program& program, const Step& step);

/// Fills in what follows from the steps: their last readers and probes, and the instance's facts. Throws
/// RequestError past the limits on work and memory.
void analyse(Program& program, Instance& instance);

}  // namespace nnbench::graph
