#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <onnx/defs/schema.h>

#include "cases/onnx/load.hpp"
#include "cases/onnx/module/model.hpp"
#include "cases/onnx/module/nodes.hpp"
#include "harness/core/error.hpp"

namespace nnbench::onnx_model {
namespace {

/// Before it, many of today's inputs were attributes.
constexpr int oldest_opset = 11;

/// Names `place` in whatever `work` throws.
template <typename Work>
void at_place(const std::string& place, const Work& work) {
    try {
        work();
    } catch (const std::exception& error) {
        throw RequestError(fmt::format("{}: {:.600}", place, error.what()));
    }
}

int checked_opset(const onnx::ModelProto& model) {
    const Index opset = opset_among(model.opset_import());
    const int latest = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
    if (opset == 0) throw RequestError(R"(it imports no opset, as <opset_import: ["" : 23]> does)");
    if (opset < oldest_opset || opset > latest)
        throw RequestError(
            fmt::format("its opset is {}; {} to {} are supported", opset, oldest_opset, latest));
    return static_cast<int>(opset);
}

graph::Port port_of(const onnx::ValueInfoProto& value) {
    if (!value.type().has_tensor_type()) throw RequestError("it is no tensor");
    graph::Port port{value.name(), element_of(value.type().tensor_type().elem_type())};
    for (const auto& dimension : value.type().tensor_type().shape().dim()) {
        if (dimension.has_dim_value() && dimension.dim_value() == 0) throw RequestError("it has no elements");
        port.axes.push_back({dimension.dim_param(), std::max<Index>(dimension.dim_value(), 0)});
    }
    if (std::ssize(port.axes) > graph::max_rank)
        throw RequestError(fmt::format("it has more axes than the limit of {}", graph::max_rank));
    return port;
}

class GraphReader {
public:
    GraphReader(const std::filesystem::path& path, graph::Graph& graph)
        : model_(read(path, graph::max_nodes)),
          tensors_(std::filesystem::absolute(path).parent_path()),
          graph_(graph) {}

    void run() {
        const onnx::GraphProto& from = model_.graph();
        const int opset = checked_opset(model_);
        graph_.name = from.name();
        for (const auto& entry : model_.metadata_props()) graph_.metadata[entry.key()] = entry.value();
        for (const onnx::ValueInfoProto& input : from.input()) {
            if (!std::ranges::contains(from.initializer(), input.name(), &onnx::TensorProto::name))
                at_place(fmt::format("the input {:?}", input.name()), [&] { add_input(input); });
        }
        for (const onnx::TensorProto& tensor : from.initializer())
            at_place(fmt::format("the initializer {:?}", tensor.name()), [&] { add_initializer(tensor); });
        for (const onnx::NodeProto& node : from.node()) {
            const std::string& name =
                node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
            const std::string escaped = fmt::format("{:?}", type_of(node));
            const std::string label = fmt::format("node {} ({} {:?})", body_->nodes.size(),
                                                  escaped.substr(1, escaped.size() - 2), name);
            at_place(label, [&] { add_node(convert_node(node, opset, label, tensors_)); });
        }
        for (const onnx::ValueInfoProto& output : from.output()) {
            at_place(fmt::format("the output {:?}", output.name()), [&] {
                if (!defined_.contains(output.name())) throw RequestError("no node computes it");
                graph_.outputs.push_back(port_of(output));
            });
        }
        if (graph_.outputs.empty()) throw RequestError("it has no outputs");
        graph_.body = body_;
    }

private:
    void define(const std::string& name) {
        if (name.empty()) throw RequestError("it has no name");
        if (!defined_.insert(name).second) throw RequestError(fmt::format("{:?} is defined twice", name));
    }

    void add_input(const onnx::ValueInfoProto& input) {
        define(input.name());
        graph::Port& port = graph_.inputs.emplace_back(port_of(input));
        if (!input.type().tensor_type().has_shape()) throw RequestError("its rank is not given");
        for (std::size_t number = 0; number < port.axes.size(); ++number) {
            graph::Axis& axis = port.axes[number];
            if (axis.size > 0) continue;
            if (axis.name.empty()) axis.name = fmt::format("{}_{}", port.name, number);
            if (!std::ranges::contains(graph_.axes, axis.name)) graph_.axes.push_back(axis.name);
        }
    }

    void add_initializer(const onnx::TensorProto& tensor) {
        define(tensor.name());
        graph::Value value = tensors_.read(tensor);
        if (!graph::is_floating(value.element) || value.known->size() <= 1) {
            body_->constants[tensor.name()] = std::move(value);
            return;
        }
        graph::Port& port = graph_.inputs.emplace_back(tensor.name(), value.element);
        port.stored = value.known;
        for (const Index size : value.shape) port.axes.push_back({.size = size});
    }

    void add_node(graph::Node node) {
        for (const std::string& name : node.inputs) {
            if (!name.empty() && !defined_.contains(name))
                throw RequestError(fmt::format("{:?} is not defined before it", name));
        }
        for (const std::string& name : node.outputs) {
            if (!name.empty()) define(name);
        }
        body_->nodes.push_back(std::move(node));
    }

    onnx::ModelProto model_;
    TensorReader tensors_;
    graph::Graph& graph_;
    std::shared_ptr<graph::Body> body_ = std::make_shared<graph::Body>();
    std::set<std::string> defined_;
};

}  // namespace
}  // namespace nnbench::onnx_model

void nnbench_load_graph(const std::filesystem::path& path, nnbench::graph::Graph& graph) {
    nnbench::onnx_model::GraphReader(path, graph).run();
}
