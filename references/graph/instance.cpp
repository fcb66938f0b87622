#include "references/graph/instance.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "references/graph/patterns.hpp"

namespace nnbench::graph {
namespace {

using Sizes = std::map<std::string, Index, std::less<>>;
using Scope = std::map<std::string, Operand>;

/// ONNX's shape inference divides by these, and multiplies them.
void check_size_attributes(const Node& node) {
    constexpr std::array<std::string_view, 9> positive{"strides",     "dilations",   "kernel_shape",
                                                       "group",       "blocksize",   "num_groups",
                                                       "num_outputs", "q_num_heads", "kv_num_heads"};
    constexpr std::array<std::string_view, 3> others{"pads", "output_padding", "output_shape"};
    for (const auto& [name, attribute] : node.attributes) {
        const auto* numbers = std::get_if<std::vector<Index>>(&attribute);
        const bool is_positive = std::ranges::contains(positive, name);
        if (numbers == nullptr || !(is_positive || std::ranges::contains(others, name))) continue;
        const Index least = is_positive ? 1 : 0;
        if (std::ranges::any_of(*numbers, [&](Index each) { return each < least || each > max_elements; }))
            throw RequestError(fmt::format("{} must lie between {} and {}", name, least, max_elements));
    }
}

class Binder {
public:
    explicit Binder(Program& program) : program_(program) {}

    void add(const Node& node, Scope& scope) {
        if (++nodes_ > max_nodes) {
            throw RequestError(
                fmt::format("with function bodies the graph has more nodes than the limit of {}", max_nodes));
        }
        check_size_attributes(node);
        std::vector<std::optional<Operand>> inputs;
        inputs.reserve(node.inputs.size());
        for (const std::string& name : node.inputs)
            inputs.push_back(name.empty() ? std::nullopt : std::optional(find(scope, name)));
        const Values values(inputs.begin(), inputs.end());
        Values inferred = node.definition->infer_outputs(values);

        const auto lower = lowering_table().find(node.type);
        if (lower == lowering_table().end()) return expand(node, values, scope);
        Lowering lowering(program_, node, std::move(inputs), std::move(inferred));
        const Operands outputs = patterns_.lower(lowering, lower->second);
        for (std::size_t number = 0; number < node.outputs.size(); ++number) {
            if (number < outputs.size()) {
                scope[node.outputs[number]] = lowering.rounded(outputs[number]);
            } else {
                uncomputed_[node.outputs[number]] = fmt::format("output {} of {}", number, node.label);
            }
        }
    }

    [[nodiscard]] const Operand& find(const Scope& scope, const std::string& name) const {
        if (const auto found = scope.find(name); found != scope.end()) return found->second;
        if (const auto found = uncomputed_.find(name); found != uncomputed_.end())
            throw RequestError(fmt::format("{} is not supported", found->second));
        throw RequestError(fmt::format("{:?} is not defined", name));
    }

private:
    void expand(const Node& node, const Values& inputs, Scope& scope) {
        Scope inner;
        for (const std::string& name : node.inputs) {
            if (!name.empty()) inner[name] = scope.at(name);
        }
        for (const Node& part : node.definition->expand(inputs)) {
            try {
                add(part, inner);
            } catch (const RequestError& error) {
                throw RequestError(fmt::format("in its function body, {}: {}", part.type, error.what()));
            }
        }
        for (const std::string& name : node.outputs) {
            if (!name.empty()) scope[name] = find(inner, name);
        }
    }

    Program& program_;
    Patterns patterns_;
    std::map<std::string, std::string> uncomputed_;
    Index nodes_ = 0;
};

Operand add_input(Program& program, const Port& port, const Sizes& sizes) {
    Operand input{{.element = port.element}, std::ssize(program.steps)};
    for (const Axis& axis : port.axes)
        input.shape.push_back(axis.name.empty() ? axis.size : sizes.at(axis.name));
    if (input.count() > max_elements) {
        throw RequestError(
            fmt::format("the input {:?} has more elements than the limit of {}", port.name, max_elements));
    }
    program.steps.push_back({.label = fmt::format("the input {:?}", port.name),
                             .element = port.element,
                             .count = input.count(),
                             .is_input = true,
                             .is_stored = port.stored != nullptr,
                             .follows_inputs = true});
    return input;
}

void check_output(const Port& port, const Operand& output, const Sizes& sizes) {
    const auto fits = [&](const Axis& axis, Index size) {
        const auto named = sizes.find(axis.name);
        return named != sizes.end() ? named->second == size : axis.size == 0 || axis.size == size;
    };
    if (output.count() == 0 || !(port.axes.empty() || std::ranges::equal(port.axes, output.shape, fits))) {
        throw RequestError(fmt::format("the output {:?} gets the shape {}, which {}", port.name, output.shape,
                                       output.count() == 0 ? "has no elements" : "is not the declared one"));
    }
    if (output.element != port.element)
        throw RequestError(fmt::format("the output {:?} gets another type than the declared one", port.name));
}

}  // namespace

Instance bind_axes(const Graph& graph, const Sizes& sizes) {
    const auto program = std::make_shared<Program>();
    Instance instance{.program = program};
    Scope scope;
    for (const Port& port : graph.inputs) {
        scope[port.name] = add_input(*program, port, sizes);
        instance.input_shapes.push_back(scope[port.name].shape);
    }
    program->input_count = std::ssize(graph.inputs);
    program->follows_dtype = std::ranges::contains(graph.inputs, Element::real, &Port::element) ||
                             std::ranges::contains(graph.outputs, Element::real, &Port::element);
    for (const auto& [name, value] : graph.body->constants) {
        const Node node{.label = fmt::format("the constant {:?}", name)};
        Lowering lowering(*program, node, {}, {});
        scope[name] = lowering.rounded(lowering.constant(value));
    }

    Binder binder(*program);
    for (const Node& node : graph.body->nodes) {
        try {
            binder.add(node, scope);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", node.label, error.what()));
        }
    }
    for (const Port& port : graph.outputs) {
        const Operand& output = binder.find(scope, port.name);
        check_output(port, output, sizes);
        program->outputs.push_back(output.step);
        instance.output_shapes.push_back(output.shape);
    }
    analyse(*program, instance);
    return instance;
}

}  // namespace nnbench::graph
