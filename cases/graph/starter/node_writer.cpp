#include "cases/graph/starter/node_writer.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/graph/starter/dialect.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

template <typename Wanted>
const Wanted* attribute_of(const Node& node, std::string_view name) {
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? nullptr : std::get_if<Wanted>(&found->second);
}

Integers without_ones(Integers shape) {
    std::erase(shape, Integer(1));
    return shape;
}

}  // namespace

Lazies NodeWriter::inputs() const {
    Lazies all;
    for (const auto& each : inputs_) {
        if (each) all.push_back(*each);
    }
    return all;
}

const Integers& NodeWriter::sizes(std::size_t number) const {
    const auto& known = input(number).sizes;
    if (!known) throw RequestError("it computes sizes in an unusual way");
    return *known;
}

std::vector<Index> NodeWriter::integers(std::string_view attribute) const {
    const auto* found = attribute_of<std::vector<Index>>(node, attribute);
    return found == nullptr ? std::vector<Index>{} : *found;
}

std::vector<Index> NodeWriter::integers(std::string_view attribute, std::size_t number) const {
    if (!has_input(number)) return integers(attribute);
    std::vector<Index> values;
    for (const Integer& each : sizes(number)) {
        if (!each.fixed) throw RequestError(fmt::format("its {} depend on the sizes", attribute));
        values.push_back(*each.fixed);
    }
    return values;
}

Index NodeWriter::integer(std::string_view attribute, Index otherwise) const {
    const std::vector<Index> values = integers(attribute);
    return values.empty() ? otherwise : values.front();
}

double NodeWriter::real(std::string_view attribute, double otherwise) const {
    const auto* found = attribute_of<std::vector<double>>(node, attribute);
    return found == nullptr ? otherwise : found->at(0);
}

std::string NodeWriter::text(std::string_view attribute) const {
    const auto* found = attribute_of<std::string>(node, attribute);
    return found == nullptr ? "" : *found;
}

Lazy NodeWriter::make(Integers shape, std::function<std::string(const Integers&)> at,
                      std::string name) const {
    if (name.empty()) name = node.outputs.at(0);
    Lazy made{.name = std::move(name), .shape = std::move(shape)};
    // Shared, since a copy of a value would otherwise copy all that it is made of.
    const auto element = std::make_shared<const decltype(at)>(std::move(at));
    made.at = [&out = writer, stem = made.name, element](const Integers& coordinates) {
        std::string key = fmt::to_string(fmt::ptr(element.get()));
        for (const Integer& each : coordinates) key += "," + each.code;
        return out.remember(key, [&] { return out.constant(stem, (*element)(coordinates)); });
    };
    return made;
}

Lazy NodeWriter::stored(const Lazy& value) const {
    if (!value.has_loop) return value;
    std::unique_ptr<Lazy>& copy = *value.in_workspace;
    if (copy) return *copy;
    const Integer offset = writer.reserve_workspace(product(value.shape));
    writer.stage(value.name, value.shape,
                 [&](const Integers& own) { writer.store("workspace", "float", offset, value.at(own)); });
    const auto load = [&out = writer, offset, shape = value.shape](const Integers& coordinates) {
        return out.load("workspace", "float", offset + flatten(coordinates, shape));
    };
    copy = std::make_unique<Lazy>(make(value.shape, load, value.name));
    copy->is_integer = value.is_integer;
    return *copy;
}

Integers NodeWriter::broadcast(const Integers& one, const Integers& other) const {
    Integers shape = one.size() >= other.size() ? one : other;
    const Integers& shorter = one.size() >= other.size() ? other : one;
    for (auto&& [size, second] :
         std::views::zip(shape | std::views::reverse, shorter | std::views::reverse)) {
        if (size.fixed == 1) size = second;
        if (second.fixed != 1) writer.require(size, "==", second);
    }
    return shape;
}

Lazy NodeWriter::map(const std::string& formula, Lazies operands, std::string name) const {
    Integers shape;
    for (const Lazy& operand : operands) shape = broadcast(shape, operand.shape);
    for (Lazy& operand : operands) {
        if (*operand.in_workspace || without_ones(operand.shape) != without_ones(shape))
            operand = stored(operand);
    }
    const auto element = [formula, operands](const Integers& coordinates) {
        std::string code = formula;
        for (std::size_t number = 0; number < operands.size(); ++number) {
            const std::string mark = fmt::format("${}", number);
            for (auto at = code.find(mark); at != std::string::npos; at = code.find(mark))
                code.replace(at, mark.size(), broadcast_at(operands[number], coordinates));
        }
        return code;
    };
    Lazy made = make(shape, element, std::move(name));
    made.has_loop = std::ranges::any_of(operands, &Lazy::has_loop);
    made.is_integer = std::ranges::all_of(operands, &Lazy::is_integer);
    return made;
}

Lazy NodeWriter::reshape(const Lazy& value, const Integers& shape) const {
    Lazy made = value;
    made.shape = shape;
    made.in_workspace = std::make_shared<std::unique_ptr<Lazy>>();
    made.at = [&out = writer, value, shape](const Integers& coordinates) {
        Integers inner;
        if (without_ones(shape) != without_ones(value.shape)) {
            for (const Integer& each : unflatten(out.index(flatten(coordinates, shape)), value.shape))
                inner.push_back(out.index(each));
            return value.at(inner);
        }
        std::size_t next = 0;
        for (const Integer& size : value.shape) {
            while (size.fixed != 1 && shape[next].fixed == 1) ++next;
            inner.push_back(size.fixed == 1 ? 0 : coordinates[next++]);
        }
        return value.at(inner);
    };
    return made;
}

Lazy NodeWriter::scalar(double value) const {
    return {.at = [value](const Integers&) { return literal(value); }, .constant = value};
}

Lazy NodeWriter::list(Integers elements, bool is_scalar) const {
    Lazy made{.shape = is_scalar ? Integers{} : Integers{std::ssize(elements)},
              .is_integer = true,
              .sizes = elements};
    if (elements.size() == 1 && elements.front().fixed)
        made.constant = static_cast<double>(*elements.front().fixed);
    made.at = [&out = writer, elements](const Integers&) {
        if (elements.size() != 1) throw RequestError("it has a table of integers");
        return out.to_float(elements.front());
    };
    return made;
}

std::string broadcast_at(const Lazy& value, const Integers& coordinates) {
    Integers own(coordinates.end() - value.rank(), coordinates.end());
    for (auto&& [coordinate, size] : std::views::zip(own, value.shape)) {
        if (size.fixed == 1) coordinate = 0;
    }
    return value.at(own);
}

}  // namespace nnbench::graph::starter
