#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "references/graph/array.hpp"

// An operation that is given as an ONNX graph, as plain data. cases/onnx/load.hpp reads one from a file.
namespace nnbench::graph {

/// The nodes and the constants.
struct Body;

struct Axis {
    std::string name;  ///< Empty if its size is fixed.
    Index size = 0;    ///< 0 if it is symbolic.
};

/// An input or an output.
struct Port {
    std::string name;
    Element element = Element::real;
    /// An output's are as declared: they may be absent, or have names that no input has.
    std::vector<Axis> axes;
    /// The values in the file. Floating-point initializers with several elements are inputs that have these.
    std::shared_ptr<const Array> stored;
};

struct Graph {
    std::string name;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    /// The inputs' symbolic axes, in the order of their first use. A nameless one is called INPUT_AXIS.
    std::vector<std::string> axes;
    std::map<std::string, std::string, std::less<>> metadata;
    std::shared_ptr<const Body> body;
};

}  // namespace nnbench::graph
