#pragma once

#include <memory>

#include "cases/graph/starter/writer.hpp"
#include "references/graph/body.hpp"

namespace nnbench::graph::starter {

/// A value of the graph, as the way to write the code for one of its elements.
struct Lazy {
    std::string name;
    Integers shape;
    std::function<std::string(const Integers& coordinates)> at;
    bool is_integer = false;
    /// An element takes a loop, so one that is read many times goes through the workspace.
    bool has_loop = false;
    /// Its elements, if it is a list of sizes.
    std::optional<Integers> sizes;
    std::optional<double> constant;
    /// What `NodeWriter::stored` made of it. Copies share it.
    std::shared_ptr<std::unique_ptr<Lazy>> in_workspace = std::make_shared<std::unique_ptr<Lazy>>();

    [[nodiscard]] Index rank() const { return std::ssize(shape); }
};

using Lazies = std::vector<Lazy>;

/// What the rules for one node work with. It throws RequestError for what no starter can do.
class NodeWriter {
public:
    NodeWriter(Writer& out, const Node& written, std::vector<std::optional<Lazy>> inputs)
        : writer(out), node(written), inputs_(std::move(inputs)) {}

    [[nodiscard]] bool has_input(std::size_t number) const {
        return number < inputs_.size() && inputs_[number];
    }
    [[nodiscard]] const Lazy& input(std::size_t number) const { return inputs_.at(number).value(); }
    [[nodiscard]] Lazies inputs() const;
    /// Of an input that must be a list of sizes.
    [[nodiscard]] const Integers& sizes(std::size_t number) const;

    [[nodiscard]] std::vector<Index> integers(std::string_view attribute) const;
    /// Of what is an attribute in some opsets and an input in others.
    [[nodiscard]] std::vector<Index> integers(std::string_view attribute, std::size_t number) const;
    [[nodiscard]] Index integer(std::string_view attribute, Index otherwise = 0) const;
    [[nodiscard]] double real(std::string_view attribute, double otherwise = 0) const;
    [[nodiscard]] std::string text(std::string_view attribute) const;

    /// Each element is written once in a scope. An empty name stands for the node's output.
    [[nodiscard]] Lazy make(Integers shape, std::function<std::string(const Integers&)> at,
                            std::string name = {}) const;
    /// The same values, cheap to read.
    [[nodiscard]] Lazy stored(const Lazy& value) const;
    /// `formula` has $0, $1 and so on for the operands, which broadcast.
    [[nodiscard]] Lazy map(const std::string& formula, Lazies operands, std::string name = {}) const;
    [[nodiscard]] Lazy reshape(const Lazy& value, const Integers& shape) const;
    [[nodiscard]] Lazy scalar(double value) const;
    [[nodiscard]] Lazy list(Integers elements, bool is_scalar = false) const;
    [[nodiscard]] Integers broadcast(const Integers& one, const Integers& other) const;

    Writer& writer;
    const Node& node;

private:
    std::vector<std::optional<Lazy>> inputs_;
};

/// An element of `value`, at the coordinates of a shape that it broadcasts to.
std::string broadcast_at(const Lazy& value, const Integers& coordinates);
/// An axis that may count from the end.
inline std::size_t from_front(Index axis, Index rank) {
    return axis < 0 ? axis + rank : axis;
}

using Rules = std::map<std::string, std::function<Lazies(const NodeWriter&)>, std::less<>>;

void add_elementwise_rules(Rules& rules);
void add_move_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_reduction_rules(Rules& rules);

}  // namespace nnbench::graph::starter
