#include "references/graph/operators/move.hpp"

#include <algorithm>

namespace nnbench::graph {
namespace {

class Move : public Operator {
public:
    Move(Sources sources, bool has_indices)
        : Operator({.kind = Traits::Kind::moves, .keeps_integers = true, .keeps_positive = true}),
          sources_(std::move(sources)),
          has_indices_(has_indices) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        return gather(arguments, &rules::Bounded<>::value);
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers values, const Arithmetic&) const override {
        Array errors = gather(arguments, &rules::Bounded<>::error);
        if (!has_indices_ || arguments.back().errors.empty()) return errors;
        // Where an index is uncertain, the result may be any element. Another index in its place shows where.
        const Argument& indices = arguments.back();
        const Array others = generate(indices.size(), [&](Index at) {
            return indices.errors[at] == 0 ? indices.values[at] : indices.values[at] == 0 ? -1.0 : 0.0;
        });
        const Positions usual = sources_(indices.values);
        const Positions changed = sources_(others);
        double reach = 0;
        for (const Argument& data : arguments.first(arguments.size() - 1)) {
            for (Index at = 0; at < data.size(); ++at) reach = std::max(reach, data[at].reach());
        }
        for (std::size_t at = 0; at < errors.size(); ++at) {
            if (usual[at] != changed[at]) errors[at] = std::abs(values[at]) + reach;
        }
        return errors;
    }

private:
    [[nodiscard]] Array gather(Arguments arguments, double rules::Bounded<>::* part) const {
        const Positions positions = sources_(has_indices_ ? arguments.back().values : Numbers{});
        return generate(std::ssize(positions), [&](Index at) {
            Index position = positions[at];
            const Argument* data = arguments.data();
            for (; position >= data->size(); ++data) position -= data->size();
            return (*data)[position].*part;
        });
    }

    Sources sources_;
    bool has_indices_;
};

}  // namespace

Operand rearrange(Lowering& lowering, Operands data, const Shape& shape, Sources sources,
                  const std::optional<Operand>& indices) {
    const Element element = data.front().element;
    if (indices) data.push_back(*indices);
    return lowering.emit(std::make_shared<Move>(std::move(sources), indices.has_value()), data, shape,
                         element);
}

Operand rearrange(Lowering& lowering, const Operand& x, const Strided& view) {
    if (element_count(view.shape) == x.count() && view.strides == dense_strides(view.shape))
        return reshape(x, view.shape);
    return rearrange(lowering, {x}, view.shape, [view](Numbers) { return view.positions(); });
}

Operand concatenate(Lowering& lowering, const Operands& parts, Index axis) {
    Shape shape = parts.front().shape;
    Shape counts;
    Index length = 0;
    for (const Operand& part : parts) {
        require(axis < part.rank() && part.shape.size() == shape.size() &&
                    collapsed(part.shape, {axis}) == collapsed(shape, {axis}),
                "the tensors that it joins differ along another axis");
        counts.push_back(part.count());
        length += part.shape[axis];
    }
    shape[axis] = length;
    return rearrange(lowering, parts, shape, [=, outer = element_count(shape, 0, axis)](Numbers) {
        Positions positions;
        positions.reserve(element_count(shape));
        for (Index row = 0; row < outer; ++row) {
            Index start = 0;
            for (const Index count : counts) {
                for (Index at = 0; at < count / outer; ++at)
                    positions.push_back(start + row * (count / outer) + at);
                start += count;
            }
        }
        return positions;
    });
}

Operand expand(Lowering& lowering, const Operand& x, const Shape& shape) {
    const Strided view = Strided::broadcast(x.shape, shape);
    return element_count(shape) == x.count() ? reshape(x, shape) : rearrange(lowering, x, view);
}

Operand transpose(Lowering& lowering, const Operand& x, const std::vector<Index>& order) {
    const Shape strides = dense_strides(x.shape);
    Strided view;
    for (const Index axis : order) {
        view.shape.push_back(x.shape[axis_within(axis, x.rank())]);
        view.strides.push_back(strides[axis_within(axis, x.rank())]);
    }
    return rearrange(lowering, x, view);
}

}  // namespace nnbench::graph
