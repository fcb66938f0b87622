#include "references/graph/operators/map.hpp"

namespace nnbench::graph {
namespace {

class Map : public Operator {
public:
    Map(const Function& function, const Traits& traits, const Operands& operands, const Shape& shape)
        : Operator(traits), function_(function), count_(element_count(shape)) {
        for (const Operand& operand : operands) views_.push_back(Strided::broadcast(operand.shape, shape));
    }

    [[nodiscard]] Array values(Arguments arguments) const override {
        return each(arguments, [&](Index /*at*/, const Place& place) {
            Function::Plain x{};
            for (std::size_t operand = 0; operand < arguments.size(); ++operand)
                x[operand] = arguments[operand].values[place[operand]];
            return function_.value(x);
        });
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers values,
                               const Arithmetic& arithmetic) const override {
        return each(arguments, [&](Index at, const Place& place) {
            return function_.error(arithmetic.accumulator, bounded(arguments, place), values[at]);
        });
    }

    [[nodiscard]] std::vector<Array> addends(Arguments arguments) const override {
        std::vector<Array> all;
        for (std::size_t operand = 0; function_.is_addition && operand < 2; ++operand) {
            all.push_back(each(arguments, [&](Index /*at*/, const Place& place) {
                return arguments[operand].values[place[operand]];
            }));
        }
        return all;
    }

    [[nodiscard]] Kinks kinks(Arguments arguments) const override {
        const Array others = each(arguments, [&](Index /*at*/, const Place& place) {
            const Function::Bounded x = bounded(arguments, place);
            return x[0].error > 0 ? function_.other_side(x).value : std::nan("");
        });
        Kinks found{.errors = each(arguments, [&](Index /*at*/, const Place& place) {
                        Function::Bounded x = bounded(arguments, place);
                        const double other = x[0].error > 0 ? function_.other_side(x).error : 0;
                        x[0].error = 0;
                        return std::max(other, function_.error({}, x, 0));
                    })};
        for (Index at = 0; at < count_; ++at) {
            if (!std::isnan(others[at])) found.alternatives.push_back({at, others[at]});
        }
        return found;
    }

private:
    /// An element's position in each operand.
    using Place = std::array<Index, 3>;

    static Function::Bounded bounded(Arguments arguments, const Place& place) {
        Function::Bounded x{};
        for (std::size_t operand = 0; operand < arguments.size(); ++operand)
            x[operand] = arguments[operand][place[operand]];
        return x;
    }

    template <typename Result>
    [[nodiscard]] Array each(Arguments arguments, const Result& result_at) const {
        Array results(count_);
        parallel_for(count_, element_grain / 16, [&](Index begin, Index end) {
            std::array<Positions, 3> positions;
            for (std::size_t operand = 0; operand < arguments.size(); ++operand) {
                if (arguments[operand].size() == count_) continue;
                positions[operand].resize(end - begin);
                views_[operand].find(begin, positions[operand]);
            }
            const auto position = [&](std::size_t operand, Index at) {
                return positions[operand].empty() ? at : positions[operand][at - begin];
            };
            for (Index at = begin; at < end; ++at)
                results[at] = result_at(at, Place{position(0, at), position(1, at), position(2, at)});
        });
        return results;
    }

    Function function_;
    Index count_;
    std::vector<Strided> views_;
};

}  // namespace

Operand map(Lowering& lowering, const Function& function, const Operands& operands,
            std::optional<Element> element) {
    Shape shape;
    for (const Operand& operand : operands) shape = broadcast_shape(shape, operand.shape);
    Traits traits = function.traits;
    traits.other_flops = static_cast<double>(element_count(shape));
    return lowering.emit(std::make_shared<Map>(function, traits, operands, shape), operands, shape,
                         element.value_or(operands.front().element));
}

Lower as_node(const Function& function) {
    return [function](Lowering& lowering) {
        return Operands{map(lowering, function, lowering.inputs(), lowering.output().element)};
    };
}

}  // namespace nnbench::graph
