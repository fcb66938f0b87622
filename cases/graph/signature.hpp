#pragma once

#include <optional>

#include "harness/core/case.hpp"
#include "references/graph/instance.hpp"

namespace nnbench::graph {

/// A value for each key.
using Sizes = std::vector<Index>;

/// The key of a symbolic axis.
struct SizeKey {
    std::string name;
    std::optional<Index> example;
    Index least = 1;
    Index multiple = 1;
};

/// The values that the user allows an input.
struct Domain {
    InputRange range;
    std::optional<std::size_t> below_key;  ///< It holds indices along this key's axis.
};

/// The tensor of an input or an output.
struct GraphTensor {
    std::string name;
    std::optional<DType> dtype;  ///< Absent for the case's own.
    std::optional<Domain> domain;
};

/// A graph under the names that nnbench knows it by, with what its metadata says.
struct Signature {
    /// Throws RequestError for a type that nnbench lacks, and for bad metadata.
    explicit Signature(Graph loaded);

    /// Throws RequestError if the graph does not take these sizes.
    [[nodiscard]] Instance bind(const Sizes& sizes) const;
    [[nodiscard]] Sizes sizes_of(const Case& problem) const;
    [[nodiscard]] Parameters parameters_of(const Sizes& sizes) const;
    [[nodiscard]] std::vector<TensorSpec> specs(const Instance& instance, const Sizes& sizes,
                                                DType dtype) const;

    /// The dtypes that a case may have: all, unless the graph has no `float`.
    [[nodiscard]] std::vector<DType> dtypes() const;
    [[nodiscard]] const Port& port(std::size_t tensor) const;
    [[nodiscard]] std::optional<std::size_t> key_of(const Axis& axis) const;

    Graph graph;
    std::string name;
    std::vector<SizeKey> keys;         ///< One for each of `graph.axes`.
    std::vector<GraphTensor> tensors;  ///< The inputs, then the outputs.
};

}  // namespace nnbench::graph
