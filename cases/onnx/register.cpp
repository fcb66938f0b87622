#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cases/onnx/layers.hpp"
#include "cases/onnx/spelled_layers.hpp"
#include "harness/backends/hip/loader.hpp"
#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {
namespace {

using onnx_graph::Node;

/// Whether a run of the model does work for the node, beyond bookkeeping and what can be done beforehand.
bool is_layer(const Node& node) {
    constexpr std::array<std::string_view, 8> free{"Identity",  "Reshape", "Flatten", "Squeeze",
                                                   "Unsqueeze", "Shape",   "Size",    "Dropout"};
    const auto is_shape = [](const onnx_graph::Value& value) {
        return !value.dtype && value.shape && value.shape->size() <= 1;
    };
    return !std::ranges::contains(free, node.type) && !std::ranges::all_of(node.outputs, is_shape) &&
           std::ranges::any_of(node.inputs, &onnx_graph::Value::follows_input);
}

double elements_moved(const Node& node) {
    double total = 0;
    // It reads no more of its table than it writes.
    const bool reads_part = node.type == "Gather" || node.type == "Slice";
    for (const auto* values : {reads_part ? &node.outputs : &node.inputs, &node.outputs}) {
        for (const onnx_graph::Value& value : *values) {
            if (value.shape) total += std::ranges::fold_left(*value.shape, 1.0, std::multiplies());
        }
    }
    return total;
}

CaseList list_layers(const std::filesystem::path& path, const ModelOptions& options) {
    const auto entry = load_module_entry(library_folder() / "nnbench-onnx.so", "nnbench_read_onnx");
    if (!entry) throw RequestError(entry.error());
    onnx_graph::Graph graph;
    reinterpret_cast<decltype(&nnbench_read_onnx)>(*entry)(path, options, graph);
    join_spelled_layers(graph);

    CaseList list{.dimensions = graph.dimensions};
    std::map<std::string, std::pair<Index, double>> skipped;
    double all_moved = 0;
    for (std::size_t number = 0; number < graph.nodes.size(); ++number) {
        const Node& node = graph.nodes[number];
        if (!is_layer(node)) continue;
        all_moved += elements_moved(node);
        const std::string place = fmt::format("node {} ({:?})", number, node.type);
        onnx_graph::LayerCases cases;
        try {
            cases = cases_of(node, graph.opset, options.is_training);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", place, error.what()));
        }
        const auto skip = [&](const std::string& kind) {
            auto& [count, moved] = skipped[kind];
            ++count;
            moved += elements_moved(node);
        };
        if (!cases) {
            skip(fmt::format("{:?} layers{}{}", node.type, cases.error().empty() ? "" : " ", cases.error()));
            continue;
        }
        // Every layer that has gradients as cases has at least one.
        if (options.is_training && cases->size() == 1)
            skip(fmt::format("gradients of {:?} layers", node.type));
        for (Parameters& cells : *cases) {
            cells["repeats"] = "1";
            if (options.keeps_dtype) cells["dtype"] = to_string(*node.inputs.front().dtype);
            list.requests.push_back({std::move(cells), fmt::format("{}: {}", path.string(), place)});
        }
    }
    for (const auto& [kind, sum] : skipped) {
        list.skipped[fmt::format("{}, with {:.1f}% of the elements that the model moves", kind,
                                 100 * sum.second / std::max(all_moved, 1.0))] = sum.first;
    }
    return list;
}

}  // namespace

void register_cases_onnx(Registry& registry) {
    registry.read_model = [](const std::filesystem::path& path, const ModelOptions& options) {
        try {
            return list_layers(path, options);
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", path.string(), error.what()));
        }
    };
}

}  // namespace nnbench
