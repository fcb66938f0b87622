#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/case.hpp"

namespace nnbench {

/// A case as numbers, which a search can change far more cheaply than text.
struct Point {
    std::array<double, 24> coordinates{};
    DType dtype = DType::f32;
    Layout layout = Layout::none;

    double& operator[](std::size_t slot) { return coordinates.at(slot); }
    double operator[](std::size_t slot) const { return coordinates.at(slot); }
    auto operator<=>(const Point&) const = default;
};

inline constexpr double unbounded = std::numeric_limits<double>::infinity();

/// A class of values. Both ends belong to it.
struct Range {
    double low = -unbounded;
    double high = unbounded;
    Index multiple_of = 0;  ///< 0 for no such rule.
    Index not_multiple_of = 0;

    [[nodiscard]] bool contains(double value) const;
};

/// That a quantity, or its difference from another, lies in a range. Quantities go by their positions.
struct Condition {
    std::size_t quantity = 0;
    Range range;
    std::optional<std::size_t> minus;
};

/// The classes of a key. Users' kernels meet the fine ones. Built-in kernels, which
/// are many and are compiled anew for each shape, meet the coarse ones.
struct KeyClasses {
    std::vector<Range> coarse;
    std::vector<Range> fine;
    /// Whether most real cases have the first class, as they have a stride of 1.
    bool has_usual = false;
};

/// Each value is a class.
KeyClasses each_of(std::initializer_list<double> values);
/// Classes that begin at these values, each ending where the next begins and the last one at `end`.
std::vector<Range> classes_from(std::initializer_list<Index> starts, Index end);
/// 1, small, every power of two up to `widest_tile` and the stretches between, then long, and past 65535.
KeyClasses tiled_size_classes(Index widest_tile);

/// A key of an operation, or a number that follows from the keys.
struct Quantity {
    enum class Kind {
        size,     ///< Work grows with it, and kernels cut it into tiles.
        setting,  ///< A small whole number, or a choice.
        real,
    };

    std::string name;
    Kind kind = Kind::size;
    std::function<double(const Point&)> get;
    /// Comes as near to the value as it can. Empty if nothing can set it.
    std::function<void(Point&, double)> set;
    /// Empty if it takes no part in the covering array.
    KeyClasses classes;
    /// Without this it has no effect, as a width has none without a hidden layer.
    std::optional<Condition> needs;
    bool is_coordinate = false;
};

/// Two quantities that are often equal, and that a kernel may need to be.
struct Tie {
    std::size_t left = 0;
    std::size_t right = 0;
    /// In the covering array, ties of one group hold together, in about this share of the cases.
    std::string group;
    double share = 0;
};

/// All the cases of one operation, for searches.
struct ShapeSpace {
    std::vector<Quantity> quantities;
    std::vector<Tie> ties;
    Point smallest;

    /// These two leave the dtype and the layout to the caller.
    std::function<Point(const Case&)> point_of;
    std::function<Parameters(const Point&)> parameters_of;
    /// Makes a point valid after a coordinate has changed. May be empty.
    std::function<void(Point&)> mend;
    /// Roughly the seconds of one core that checking a plain kernel takes on a CPU device. Infinite for a
    /// case that could show nothing.
    std::function<double(const Point&)> cost;
    /// The quantity that is the length of each output's sum, if kernels compute outputs in padded tiles.
    std::optional<std::size_t> tiled_reduction;

    /// These return the quantity's position. A coordinate starts at `limits.low`, and stays within them.
    std::size_t add(Quantity quantity);
    std::size_t add_coordinate(std::size_t slot, std::string name, Quantity::Kind kind, Range limits,
                               KeyClasses classes = {});
    /// Throws RequestError with the choices.
    [[nodiscard]] std::size_t find(std::string_view name) const;

    [[nodiscard]] double value(const Condition& condition, const Point& point) const;
    [[nodiscard]] bool holds(const Condition& condition, const Point& point) const {
        return condition.range.contains(value(condition, point));
    }
    [[nodiscard]] bool holds(const Tie& tie, const Point& point) const {
        return quantities[tie.left].get(point) == quantities[tie.right].get(point);
    }
};

}  // namespace nnbench
