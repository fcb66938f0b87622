#pragma once

#include <optional>
#include <span>
#include <variant>

#include "references/graph/graph.hpp"

namespace nnbench::graph {

inline constexpr Index max_nodes = 10'000;
/// In one tensor, and in all of a file's tensors together.
inline constexpr Index max_elements = Index{1} << 28;
inline constexpr Index max_rank = 16;

struct Value {
    Shape shape;
    Element element = Element::real;
    /// Its elements, if they follow from constants and shapes alone.
    std::shared_ptr<const Array> known;
};

/// A node's inputs, of which optional ones may be absent, or its outputs, whose shapes may be unknown.
using Values = std::vector<std::optional<Value>>;

struct Node;

/// What ONNX's library knows of one node. Both functions throw RequestError with the cause.
class Definition {
public:
    virtual ~Definition() = default;

    [[nodiscard]] virtual Values infer_outputs(const Values& inputs) const = 0;
    /// The operator's function body. It reads and writes the names that the node does.
    [[nodiscard]] virtual std::vector<Node> expand(const Values& inputs) const = 0;
};

struct Node {
    /// A single number is a list of one.
    using Attribute = std::variant<std::vector<Index>, std::vector<double>, std::string, Value>;

    std::string type;
    std::string label;  ///< For messages: `node 3 (Softmax "scores")`.
    Index version = 0;  ///< The opset that last changed the operator.
    /// The name of one that is left out is empty.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// With the operator's defaults.
    std::map<std::string, Attribute, std::less<>> attributes;
    std::shared_ptr<const Definition> definition;
};

struct Body {
    std::map<std::string, Value> constants;
    /// Each reads only what is defined before it.
    std::vector<Node> nodes;
};

/// The operators that have rules of their own. Any other needs a function body.
std::vector<std::string> operators_with_rules();

}  // namespace nnbench::graph
