#include "cases/graph/digest.hpp"

#include <fmt/ranges.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "references/graph/body.hpp"

namespace nnbench::graph {
namespace {

std::string canonical_text(const Value& value) {
    const auto bytes = std::as_bytes(std::span(*value.known));
    return fmt::format("{}{}{}", std::to_underlying(value.element), value.shape,
                       XXH3_64bits(bytes.data(), bytes.size()));
}

std::string canonical_text(const auto& attribute) {
    return fmt::format("{}", attribute);
}

}  // namespace

std::string digest_of(const Signature& signature) {
    const Graph& graph = signature.graph;
    std::string text;
    std::map<std::string, std::string> canonical_names;
    for (const auto& [name, value] : graph.body->constants) canonical_names[name] = canonical_text(value);
    for (std::size_t number = 0; number < graph.inputs.size(); ++number) {
        const Port& input = graph.inputs[number];
        const GraphTensor& tensor = signature.tensors[number];
        canonical_names[input.name] = tensor.name;
        text += fmt::format("\n{} {}", tensor.name, std::to_underlying(input.element));
        for (const Axis& axis : input.axes) text += fmt::format(" {}:{}", axis.name, axis.size);
        if (const auto& domain = tensor.domain)
            text += fmt::format(" {}..{}<{}", domain->range.low, domain->range.high,
                                domain->below_key.value_or(graph.axes.size()));
    }
    for (const Node& node : graph.body->nodes) {
        text += fmt::format("\n{} {}", node.type, node.version);
        for (const auto& [name, attribute] : node.attributes)
            text += fmt::format(" {}={}", name,
                                std::visit([](const auto& each) { return canonical_text(each); }, attribute));
        for (const std::string& input : node.inputs) text += " " + canonical_names[input];
        for (const std::string& output : node.outputs) {
            if (!output.empty()) canonical_names[output] = fmt::format("%{}", text.size());
            text += ',';
        }
    }
    for (const Port& output : graph.outputs) text += "\n" + canonical_names[output.name];
    return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace nnbench::graph
