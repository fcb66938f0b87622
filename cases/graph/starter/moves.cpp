#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/graph/starter/node_writer.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

/// `source` gives the coordinates in `x` of each element.
Lazy moved(const NodeWriter& w, const Lazy& x, Integers shape, std::function<Integers(Integers)> source) {
    Lazy made = w.make(std::move(shape),
                       [x, from = std::move(source)](const Integers& at) { return x.at(from(at)); });
    made.has_loop = x.has_loop;
    made.is_integer = x.is_integer;
    return made;
}

Lazy sliced(const NodeWriter& w, const Lazy& x, std::size_t axis, const Integer& start, const Integer& count,
            Index step = 1) {
    if (x.sizes && start.fixed && count.fixed && step == 1)
        return w.list({x.sizes->begin() + *start.fixed, x.sizes->begin() + *start.fixed + *count.fixed});
    Integers shape = x.shape;
    shape[axis] = count;
    return moved(w, x, shape, [&writer = w.writer, axis, start, step](Integers at) {
        at[axis] = writer.index(start + at[axis] * step);
        return at;
    });
}

/// An end of a slice, which may count from the end or lie past it.
Integer within(const NodeWriter& w, const Integer& end, const Integer& size) {
    if (end.fixed && size.fixed)
        return std::clamp<Index>(*end.fixed + (*end.fixed < 0 ? *size.fixed : 0), 0, *size.fixed);
    if (end.fixed && std::abs(*end.fixed) >= max_elements) return *end.fixed < 0 ? 0 : size;
    if (end.fixed && *end.fixed < 0) {
        w.writer.require(size, ">=", -*end.fixed);
        return size + end;
    }
    if (end.fixed != 0) w.writer.require(end, "<=", size);
    return end;
}

Lazies write_slice(const NodeWriter& w) {
    if (!w.has_input(1)) throw RequestError("it is of an opset before 10");
    Lazy x = w.input(0);
    const std::vector<Index> axes = w.integers("axes", 3);
    const std::vector<Index> steps = w.integers("steps", 4);
    for (std::size_t number = 0; number < w.sizes(1).size(); ++number) {
        const std::size_t axis = axes.empty() ? number : from_front(axes[number], x.rank());
        const Index step = steps.empty() ? 1 : steps[number];
        if (step < 1) throw RequestError("it steps backwards");
        const Integer start = within(w, w.sizes(1)[number], x.shape[axis]);
        x = sliced(w, x, axis, start,
                   (within(w, w.sizes(2)[number], x.shape[axis]) - start + (step - 1)) / step, step);
    }
    return {x};
}

Lazies write_split(const NodeWriter& w) {
    const Lazy& x = w.input(0);
    const std::size_t axis = from_front(w.integer("axis"), x.rank());
    const Index parts = std::ssize(w.node.outputs);
    const std::vector<Index> stated = w.integers("split");
    Integers counts = w.has_input(1) ? w.sizes(1) : Integers(stated.begin(), stated.end());
    if (counts.empty()) {
        counts.assign(parts, (x.shape[axis] + (parts - 1)) / parts);
        counts.back() = x.shape[axis] - counts.front() * (parts - 1);
    }
    Lazies outputs;
    for (Integer start; const Integer& count : counts) {
        outputs.push_back(sliced(w, x, axis, start, count));
        start = start + count;
    }
    return outputs;
}

Lazies write_concat(const NodeWriter& w) {
    const Lazies parts = w.inputs();
    if (std::ranges::all_of(parts, [](const Lazy& part) { return part.sizes.has_value(); })) {
        Integers all;
        for (std::size_t number = 0; number < parts.size(); ++number)
            std::ranges::copy(w.sizes(number), std::back_inserter(all));
        return {w.list(all)};
    }
    const std::size_t axis = from_front(w.integer("axis"), parts.front().rank());
    Lazy joined = w.stored(parts.front());
    for (const Lazy& part : parts | std::views::drop(1)) {
        Integers shape = joined.shape;
        shape[axis] = shape[axis] + part.shape[axis];
        joined = w.make(
            shape, [&writer = w.writer, first = joined, second = w.stored(part), axis](const Integers& at) {
                const std::string& place = at[axis].code;
                const std::string& seam = first.shape[axis].code;
                Integers inner = at;
                inner[axis] = writer.index({fmt::format("@min({}, {} - 1)", place, seam), ""});
                const std::string before = first.at(inner);
                inner[axis] = writer.index({fmt::format("@max({0}, {1}) - ({1})", place, seam), ""});
                return fmt::format("@pick({} < {}, {}, {})", place, seam, before, second.at(inner));
            });
    }
    return {joined};
}

Lazies write_gather(const NodeWriter& w) {
    const Lazy table = w.stored(w.input(0));
    const Lazy indices = w.stored(w.input(1));
    if (table.sizes && indices.sizes) {
        Integers picked;
        for (const Index index : w.integers("indices", 1))
            picked.push_back(w.sizes(0).at(from_front(index, std::ssize(w.sizes(0)))));
        return {w.list(picked, indices.shape.empty())};
    }
    const auto axis = static_cast<Index>(from_front(w.integer("axis"), table.rank()));
    const bool is_by_element = w.node.type == "GatherElements";
    Integers shape = indices.shape;
    if (!is_by_element) {
        shape.insert(shape.begin(), table.shape.begin(), table.shape.begin() + axis);
        shape.insert(shape.end(), table.shape.begin() + axis + 1, table.shape.end());
    }
    return {moved(w, table, shape,
                  [&writer = w.writer, indices, axis, is_by_element, size = table.shape[axis]](Integers at) {
                      const auto first = at.begin() + axis;
                      const std::string index =
                          indices.at(is_by_element ? at : Integers(first, first + indices.rank()));
                      const Integer place = writer.to_index(
                          fmt::format("@pick({0} < 0.0, {0} + {1}, {0})", index, writer.to_float(size)));
                      at.insert(at.erase(first, first + (is_by_element ? 1 : indices.rank())), place);
                      return at;
                  })};
}

Lazies write_transpose(const NodeWriter& w) {
    const Lazy& x = w.input(0);
    std::vector<Index> order = w.integers("perm");
    for (Index axis = order.empty() ? x.rank() : 0; axis-- > 0;) order.push_back(axis);
    Integers shape;
    for (const Index axis : order) shape.push_back(x.shape[axis]);
    return {moved(w, x, shape, [order](const Integers& at) {
        Integers inner(at.size());
        for (std::size_t axis = 0; axis < at.size(); ++axis) inner[order[axis]] = at[axis];
        return inner;
    })};
}

Integers reshaped(const NodeWriter& w) {
    const Integers& old = w.input(0).shape;
    Integers shape = w.sizes(1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].fixed == 0) shape[axis] = old.at(axis);
    }
    const auto free = std::ranges::find(shape, Integer(-1));
    if (free == shape.end()) return shape;
    // Sizes that both shapes have cancel, which lets later nodes see that two sizes are the same.
    Integers above = old;
    Integer below = 1;
    for (const Integer& size : shape) {
        if (const auto same = std::ranges::find(above, size); same != above.end()) {
            above.erase(same);
        } else if (size.fixed != -1) {
            below = below * size;
        }
    }
    *free = product(above) / below;
    return shape;
}

Integers flattened(const NodeWriter& w) {
    const std::span shape(w.input(0).shape);
    const std::size_t axis = from_front(w.integer("axis", 1), std::ssize(shape));
    return {product(shape.first(axis)), product(shape.subspan(axis))};
}

std::set<std::size_t> named_axes(const NodeWriter& w, Index rank) {
    std::set<std::size_t> axes;
    for (const Index axis : w.integers("axes", 1)) axes.insert(from_front(axis, rank));
    return axes;
}

Integers squeezed(const NodeWriter& w) {
    Integers shape = w.input(0).shape;
    const std::set<std::size_t> axes = named_axes(w, std::ssize(shape));
    for (const std::size_t axis : axes | std::views::reverse)
        shape.erase(shape.begin() + static_cast<Index>(axis));
    if (axes.empty()) std::erase(shape, Integer(1));
    return shape;
}

Integers unsqueezed(const NodeWriter& w) {
    Integers shape = w.input(0).shape;
    for (const std::size_t axis : named_axes(w, std::ssize(shape) + std::ssize(w.integers("axes", 1))))
        shape.insert(shape.begin() + static_cast<Index>(axis), 1);
    return shape;
}

}  // namespace

void add_move_rules(Rules& rules) {
    for (const auto& [type, shape_of] : {std::pair{"Reshape", &reshaped},
                                         {"Flatten", &flattened},
                                         {"Squeeze", &squeezed},
                                         {"Unsqueeze", &unsqueezed}})
        rules[type] = [shape_of](const NodeWriter& w) -> Lazies {
            return {w.reshape(w.input(0), shape_of(w))};
        };
    rules["Identity"] = rules["Dropout"] = [](const NodeWriter& w) -> Lazies { return {w.input(0)}; };
    rules["Shape"] = [](const NodeWriter& w) -> Lazies {
        const Lazy all = w.list(w.input(0).shape);
        const Integer start = within(w, w.integer("start"), all.shape[0]);
        return {sliced(w, all, 0, start, within(w, w.integer("end", max_rank), all.shape[0]) - start)};
    };
    rules["Expand"] = [](const NodeWriter& w) -> Lazies {
        const Lazy x = w.stored(w.input(0));
        return {w.make(w.broadcast(x.shape, w.sizes(1)),
                       [x](const Integers& at) { return broadcast_at(x, at); })};
    };
    rules["Slice"] = write_slice;
    rules["Split"] = write_split;
    rules["Concat"] = write_concat;
    rules["Gather"] = rules["GatherElements"] = write_gather;
    rules["Transpose"] = write_transpose;
}

}  // namespace nnbench::graph::starter
