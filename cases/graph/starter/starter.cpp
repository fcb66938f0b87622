#include "cases/graph/starter/starter.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/graph/starter/files.hpp"
#include "cases/graph/starter/node_writer.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph {
namespace starter {
namespace {

constexpr std::size_t most_written_nodes = 300;

Lazy constant_of(const NodeWriter& w, const Value& value) {
    const Array& elements = *value.known;
    if (!is_floating(value.element) && value.shape.size() <= 1) {
        Integers sizes;
        constexpr auto limit = static_cast<double>(max_index);
        for (const double each : elements)
            sizes.emplace_back(static_cast<Index>(std::clamp(each, -limit, limit)));
        return w.list(sizes, value.shape.empty());
    }
    const Integers shape(value.shape.begin(), value.shape.end());
    if (elements.empty() || std::ranges::count(elements, elements.front()) != std::ssize(elements))
        return {.shape = shape, .at = [](const Integers&) -> std::string {
                    throw RequestError("it has a table of constants");
                }};
    Lazy made = w.scalar(elements.front());
    made.shape = shape;
    return made;
}

Lazies write_constant(const NodeWriter& w) {
    const auto& [name, attribute] = *w.node.attributes.begin();
    if (const auto* value = std::get_if<Value>(&attribute)) return {constant_of(w, *value)};
    if (name == "value_float") return {w.scalar(w.real(name))};
    if (!name.starts_with("value_int")) throw RequestError("it is a table of constants");
    const std::vector<Index> values = w.integers(name);
    return {w.list({values.begin(), values.end()}, name == "value_int")};
}

Rules starter_rules() {
    Rules rules{{"Constant", write_constant}};
    for (const auto add : {add_elementwise_rules, add_move_rules, add_product_rules, add_reduction_rules})
        add(rules);
    return rules;
}

std::string slang_type_of(const GraphTensor& tensor, const Signature& signature) {
    if (!tensor.dtype || signature.dtypes() == std::vector{*tensor.dtype}) return "T";
    if (!is_integer(*tensor.dtype)) throw RequestError("its tensors mix floating-point types");
    return std::string(format_of(*tensor.dtype).source_type);
}

class GraphWriter {
public:
    GraphWriter(const Signature& signature, StarterSource language)
        : signature_(signature), language_(language), writer_(language) {
        for (const GraphTensor& tensor : signature.tensors) {
            names_.tensors.push_back(writer_.name(tensor.name));
            names_.types.push_back(slang_type_of(tensor, signature));
        }
        for (const SizeKey& key : signature.keys) names_.keys.push_back(writer_.name(key.name));
    }

    Starter write() {
        const Graph& graph = signature_.graph;
        if (graph.body->nodes.size() > most_written_nodes)
            throw RequestError(fmt::format("it has more than {} nodes", most_written_nodes));
        const Node none;
        const NodeWriter outside(writer_, none, {});
        for (const auto& [name, value] : graph.body->constants) values_[name] = constant_of(outside, value);
        for (std::size_t number = 0; number < graph.inputs.size(); ++number) add_input(outside, number);
        for (const Node& node : graph.body->nodes) {
            try {
                add_node(node);
            } catch (const RequestError& error) {
                throw RequestError(fmt::format("{}: {}", node.label, error.what()));
            }
        }
        for (std::size_t number = graph.inputs.size(); number < names_.tensors.size(); ++number) {
            const Lazy& output = find(signature_.port(number).name);
            writer_.stage(names_.tensors[number], output.shape, [&](const Integers& own) {
                writer_.store(names_.tensors[number], names_.types[number], 0, output.at(own));
            });
        }
        return (language_ == StarterSource::slang ? slang_files : triton_file)(signature_, names_, writer_);
    }

private:
    void add_input(const NodeWriter& w, std::size_t number) {
        const Port& port = signature_.port(number);
        Integers shape;
        for (const Axis& axis : port.axes) {
            const auto key = signature_.key_of(axis);
            shape.push_back(key ? Integer("@s." + names_.keys[*key], signature_.keys[*key].name) : axis.size);
        }
        const auto load = [this, number, shape](const Integers& at) {
            return writer_.load(names_.tensors[number], names_.types[number], flatten(at, shape));
        };
        values_[port.name] = w.make(shape, load, names_.tensors[number]);
        values_[port.name].is_integer = !is_floating(port.element);
    }

    [[nodiscard]] const Lazy& find(const std::string& name) const {
        const auto found = values_.find(name);
        if (found == values_.end())
            throw RequestError(fmt::format("{:?} is an output that starters leave out", name));
        return found->second;
    }

    void add_node(const Node& node) {
        const auto rule = rules_.find(node.type);
        if (rule == rules_.end()) throw RequestError("starters lack this operator");
        std::vector<std::optional<Lazy>> inputs;
        inputs.reserve(node.inputs.size());
        for (const std::string& name : node.inputs)
            inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
        const Lazies outputs = rule->second({writer_, node, std::move(inputs)});
        for (const auto& [name, value] : std::views::zip(node.outputs, outputs)) values_[name] = value;
    }

    const Signature& signature_;
    StarterSource language_;
    Writer writer_;
    SourceNames names_;
    Rules rules_ = starter_rules();
    std::map<std::string, Lazy> values_;
};

}  // namespace
}  // namespace starter

Starter make_starter(const Signature& signature, StarterSource language) {
    try {
        return starter::GraphWriter(signature, language).write();
    } catch (const RequestError& error) {
        throw RequestError(
            fmt::format("no starter can be written for {}: {}. Its kernels can still be checked, and "
                        "`nnbench list --json --op FILE` shows their tensors",
                        signature.name, error.what()));
    }
}

}  // namespace nnbench::graph
