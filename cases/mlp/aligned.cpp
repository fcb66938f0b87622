#include "cases/mlp/aligned.hpp"

#include <limits>
#include <memory>

#include "references/mlp/reference.hpp"
#include "references/mlp/storage.hpp"

namespace nnbench::mlp {
namespace {

bool holds_weights(std::string_view tensor) {
    return tensor == "w" || tensor == "dw";
}

bool has_padding(std::string_view tensor) {
    return holds_weights(tensor) || tensor == "b" || tensor == "db";
}

/// Calls `visit(index without padding, index with it)` for each parameter.
template <typename Visit>
void for_each_parameter(const Network& network, const TensorSpec& spec, const Visit& visit) {
    const Storage storage(network, spec.dtype);
    const bool of_weights = holds_weights(spec.name);
    for (std::size_t depth = 0; depth < network.layers.size(); ++depth) {
        const Layer& dense = network.layers[depth];
        const Layer& padded = storage.layers[depth];
        for (Index output = 0; output < dense.outputs; ++output) {
            if (!of_weights) visit(dense.first_bias + output, padded.first_bias + output);
            for (Index input = 0; of_weights && input < dense.inputs; ++input)
                visit(dense.weight(output, input), padded.weight(output, input));
        }
    }
}

template <typename Value>
HostArray<Value> with_zeros(const Network& network, const TensorSpec& spec, const HostArray<Value>& values) {
    HostArray<Value> padded(spec.elements());
    std::ranges::fill(padded, Value{0});
    for_each_parameter(network, spec, [&](Index from, Index to) { padded[to] = values[from]; });
    return padded;
}

/// Each layer with its padding.
std::vector<IndexRange> layer_ranges(const Network& network, const TensorSpec& spec) {
    std::vector<IndexRange> ranges;
    const Storage storage(network, spec.dtype);
    for (const Layer& layer : storage.layers) {
        const Index first = holds_weights(spec.name) ? layer.first_weight : layer.first_bias;
        if (!ranges.empty()) ranges.back().end = first;
        ranges.push_back({first, spec.elements()});
    }
    return ranges;
}

/// All that the bounds refer to.
struct Unpadded {
    Case problem;
    Tensors inputs;
    Reference reference;
};

}  // namespace

Case without_padding(const Case& problem) {
    Parameters parameters = problem.parameters;
    parameters["align"] = "0";
    return make_case(*problem.operation, std::move(parameters), problem.dtype, problem.layout, problem.name,
                     problem.form);
}

Tensors pad_inputs(const Case& problem, const Trial& trial, Tensors inputs) {
    const Network network(problem);
    for (auto& [name, tensor] : inputs) {
        if (!has_padding(name)) continue;
        HostTensor padded(problem.tensor(name));
        // NaN survives a product with zero, and a large value a maximum. `--inputs` takes only the second.
        const double poison = trial.kind == Trial::Kind::real ? format_of(padded.spec().dtype).largest / 2
                                                              : std::numeric_limits<double>::quiet_NaN();
        padded.generate([&](Index) { return poison; });
        for_each_parameter(network, padded.spec(),
                           [&](Index from, Index to) { padded.set(to, tensor[from]); });
        tensor = std::move(padded);
    }
    return inputs;
}

Reference padded_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const Network network(problem);
    const auto dense = std::make_shared<Unpadded>(without_padding(problem));
    for (const auto& [name, tensor] : inputs) {
        if (!has_padding(name)) {
            dense->inputs.emplace(name, tensor);
            continue;
        }
        HostTensor& own = dense->inputs.emplace(name, dense->problem.tensor(name)).first->second;
        for_each_parameter(network, tensor.spec(), [&](Index to, Index from) { own.set(to, tensor[from]); });
    }
    dense->reference = reference(dense->problem, dense->inputs, noise);

    Reference padded{.outputs = dense->reference.outputs};
    for (Expected& output : padded.outputs) {
        if (!has_padding(output.tensor)) continue;
        const TensorSpec& spec = problem.tensor(output.tensor);
        output.ranges = {{0, spec.elements()}};
        output.values = with_zeros(network, spec, output.values);
        output.parts = layer_ranges(network, spec);
    }
    padded.bounds = [&problem, network, dense](const Promise& promise, const std::vector<Expected>& outputs) {
        Bounds bounds = dense->reference.bounds(promise, dense->reference.outputs);
        for (std::size_t at = 0; at < outputs.size(); ++at) {
            if (has_padding(outputs[at].tensor))
                bounds[at] = with_zeros(network, problem.tensor(outputs[at].tensor), bounds[at]);
        }
        return bounds;
    };
    return padded;
}

}  // namespace nnbench::mlp
