#pragma once

#include <functional>

#include "references/graph/program.hpp"

namespace nnbench::graph {

/// The result of a step, seen in some shape.
struct Operand : Value {
    Index step = 0;

    [[nodiscard]] Index rank() const { return std::ssize(shape); }
    [[nodiscard]] Index count() const { return element_count(shape); }
};

using Operands = std::vector<Operand>;

/// Throws RequestError if the count of elements differs.
Operand reshape(Operand operand, Shape shape);
/// Throws RequestError with `cause` unless `condition` holds.
void require(bool condition, std::string_view cause);
/// An axis that may count from the end.
Index axis_within(Index axis, Index rank);
Axes axes_within(const std::vector<Index>& axes, Index rank);

/// Turns one node into steps.
class Lowering {
public:
    Lowering(Program& program, const Node& node, std::vector<std::optional<Operand>> inputs, Values outputs)
        : program_(program), node_(node), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

    [[nodiscard]] const Node& node() const { return node_; }
    [[nodiscard]] bool has_input(Index number) const;
    [[nodiscard]] const Operand& input(Index number) const;
    [[nodiscard]] Operands inputs() const;
    /// As ONNX infers it.
    [[nodiscard]] const Value& output(Index number = 0) const;

    [[nodiscard]] bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
    [[nodiscard]] Index integer(std::string_view attribute, Index otherwise = 0) const;
    [[nodiscard]] double real(std::string_view attribute, double otherwise = 0) const;
    [[nodiscard]] std::string text(std::string_view attribute) const;
    /// Empty if it is absent.
    [[nodiscard]] std::vector<Index> integers(std::string_view attribute) const;
    /// Of an input that must follow from constants and shapes. Empty if it is absent.
    [[nodiscard]] std::vector<Index> known_integers(Index number) const;
    /// Of what was an attribute in earlier opsets, and is an input in later ones.
    [[nodiscard]] std::vector<Index> integers(std::string_view attribute, Index number) const;
    [[nodiscard]] bool is_input(const Operand& operand) const {
        return program_.steps[operand.step].is_input;
    }
    [[nodiscard]] bool follows_inputs(const Operand& operand) const {
        return program_.steps[operand.step].follows_inputs;
    }

    /// The result stays in the accumulator, unless it is `rounded` or is one of the node's outputs.
    Operand emit(std::shared_ptr<const Operator> computes, const Operands& operands, Shape shape,
                 Element element);
    Operand constant(const Value& value);
    Operand scalar(double number, Element element);
    /// The integers from 0.
    Operand count_up_to(Index end);
    /// Lets a kernel round `operand`, which this node made, to its element type.
    Operand rounded(const Operand& operand);
    /// Records what the node needs of `operand`.
    void note(const Operand& operand, const InputUse& use);

private:
    Operand append(Step step, Value value);

    Program& program_;
    const Node& node_;
    std::vector<std::optional<Operand>> inputs_;
    Values outputs_;
    Index first_step_ = std::ssize(program_.steps);
};

/// Adds the demands of `use` to `all`.
void merge(InputUse& all, const InputUse& use);

/// Gives the node's outputs. It may leave out the last ones, if it cannot compute them.
using Lower = std::function<Operands(Lowering&)>;
using LoweringTable = std::map<std::string, Lower, std::less<>>;

void add_activations(LoweringTable& table);
void add_arithmetic(LoweringTable& table);
void add_attention(LoweringTable& table);
void add_constants(LoweringTable& table);
void add_convolutions(LoweringTable& table);
void add_einsum(LoweringTable& table);
void add_indexing(LoweringTable& table);
void add_logic(LoweringTable& table);
void add_matrix_products(LoweringTable& table);
void add_layout(LoweringTable& table);
void add_norms(LoweringTable& table);
void add_pooling(LoweringTable& table);
void add_ranking(LoweringTable& table);
void add_reductions(LoweringTable& table);
void add_softmax(LoweringTable& table);

const LoweringTable& lowering_table();

}  // namespace nnbench::graph
