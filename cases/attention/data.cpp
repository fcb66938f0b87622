#include "cases/attention/data.hpp"

#include <bit>
#include <cmath>

#include "cases/capacity.hpp"
#include "cases/trial_series.hpp"
#include "references/attention/shape.hpp"

namespace nnbench::attention {
namespace {

/// Where an element of q, k or v lies.
struct Place {
    Index index = 0;
    Index key_head = 0;
    Index token = 0;  ///< The query or the key.
    Index row = 0;    ///< Among those of its key head.
    Index column =
        0;  ///< Rotated by the key head, so that the heads between them give every column each part.
};

/// Sets each element to `value_at(place)`.
template <typename Function>
void fill(const Shape& shape, HostTensor& tensor, const Function& value_at) {
    const Index tokens = tensor.spec().shape[1];
    const Index heads = tensor.spec().shape[2];
    const Index group = heads / shape.kv_heads;
    parallel_for(tensor.elements() / shape.dim, ceil_div(element_grain, shape.dim),
                 [&](Index begin, Index end) {
                     for (Index vector = begin; vector < end; ++vector) {
                         const Index head = vector % heads;
                         Place place{.index = vector * shape.dim,
                                     .key_head = vector / heads / tokens * shape.kv_heads + head / group,
                                     .token = vector / heads % tokens};
                         place.row = place.token * group + head % group;
                         place.column = (1 + 13 * place.key_head) % shape.dim;
                         for (Index left = shape.dim; left > 0; --left, ++place.index) {
                             tensor.set(place.index, value_at(place));
                             if (++place.column == shape.dim) place.column = 0;
                         }
                     }
                 });
}

/// The deviation of q and of k that gives the scores this one, as far as products stay well within f16.
double gain_for(const Shape& shape, double deviation) {
    return std::sqrt(std::min(deviation / shape.scale, 512.0) / std::sqrt(static_cast<double>(shape.dim)));
}

void fill_bell(HostTensor& tensor, double deviation, Noise noise) {
    const Noise own = noise.stream(tensor.spec().name);
    tensor.generate([&](Index index) { return deviation * own.bell(index); });
}

/// Each bit of a key's number has two columns, of which the key sets one. A query is negative in the columns
/// that its chosen key leaves zero. So that key's score is a sum of zeros, however a kernel scales or rounds,
/// and every other key's weight underflows.
class OneHot {
public:
    explicit OneHot(const Shape& shape)
        : shape_(shape),
          bits_(std::min<Index>(shape.dim / 2, std::bit_width(static_cast<std::uint64_t>(shape.keys - 1)))),
          stride_(ceil_div(shape.keys, Index{1} << bits_)),
          exponent_(static_cast<int>(std::ceil(std::log2(128 / shape.scale)))) {}

    [[nodiscard]] bool suits(const Capacity& capacity) const {
        return std::ldexp(static_cast<double>(bits_ + 1), exponent_) <= capacity.sums.largest &&
               std::ldexp(2.0, exponent_ / 2) <= capacity.factors.largest;
    }

    void make(Tensors& inputs, const Capacity& capacity, Noise noise) const {
        const double key_size = std::ldexp(1.0, exponent_ / 2);
        const double query_size = std::ldexp(1.0, exponent_) / key_size;
        const Index coded = std::max<Index>(2 * bits_, 1);
        const Noise filler = noise.stream("filler");
        const Noise choice = noise.stream("choice");
        fill(shape_, inputs.at("k"), [&](const Place& at) {
            if (at.column >= coded) return at.column % 2 == 0 ? filler.bell(at.index) : 0;
            // Where the columns cannot number every key, those between set them all.
            return at.token % stride_ != 0 || sets(at.token / stride_, at.column) ? key_size : 0;
        });
        fill(shape_, inputs.at("q"), [&](const Place& at) {
            if (at.column >= coded) return at.column % 2 == 1 ? filler.bell(at.index) : 0;
            const Index last = std::max<Index>(shape_.admitted(at.token) - 1, 0) / stride_;
            const Index row = at.key_head * shape_.queries * shape_.group() + at.row;
            return sets(row % 5 == 0 ? last : choice.integer(row, 0, last), at.column) ? 0 : -query_size;
        });
        const Index largest = std::min(capacity.throughout().integer_range(), Index{1} << 16);
        const Noise values = noise.stream("v");
        // Not zero, beside which the other keys' weights would show in f64.
        inputs.at("v").generate([&](Index index) {
            return values.integer(index, 1, largest) * ((values.bits(index) & 1) == 0 ? 1 : -1);
        });
    }

private:
    [[nodiscard]] bool sets(Index number, Index column) const {
        return bits_ > 0 && (number >> column / 2 & 1) == column % 2;
    }

    Shape shape_;
    Index bits_;
    Index stride_;  ///< Between the keys that have a number.
    int exponent_;  ///< Of one product.
};

/// Scores with a course along the keys. Up to four columns of k each hold a profile, and a row weighs one of
/// them mildly or steeply. The other columns add noise.
class Profiles {
public:
    explicit Profiles(const Shape& shape)
        : shape_(shape),
          per_head_(static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(
              std::min({patterns, 2 * shape.dim, shape.queries * shape.group()}))))) {}

    [[nodiscard]] Index trials() const { return ceil_div(patterns, per_head_ * shape_.key_heads()); }

    void make(Tensors& inputs, const Capacity& capacity, Index number, Noise noise) const {
        const double gain = gain_for(shape_, 1);
        const double key_size = 4 * gain;
        const double largest_query =
            std::min(capacity.factors.largest / 2, capacity.sums.largest / 8 / key_size);
        const Index columns = ceil_div(per_head_, 2);
        const auto first_pattern = [&](const Place& at) {
            return (number * shape_.key_heads() + at.key_head) * per_head_ % patterns;
        };
        const Noise keys = noise.stream("k");
        const Noise queries = noise.stream("q");
        fill(shape_, inputs.at("k"), [&](const Place& at) {
            if (at.column >= columns) return at.token % 17 == 5 ? 0 : gain * keys.bell(at.index);
            return key_size * height(static_cast<Profile>(first_pattern(at) / 2 + at.column), at.token);
        });
        fill(shape_, inputs.at("q"), [&](const Place& at) {
            if (at.row % 23 == 22) return 0.0;
            if (at.column >= columns) return gain * queries.bell(at.index);
            const Index own = (at.row + at.row / patterns) % per_head_;
            if (own / 2 != at.column) return 0.0;
            const double wanted = strength(first_pattern(at) + own) * queries.uniform(at.index, 1, 1.1);
            return std::clamp(wanted / shape_.scale / key_size, -largest_query, largest_query);
        });
        make_values(inputs.at("v"), capacity, noise.stream("v"));
        if (!has_wide_range(capacity.throughout())) return;
        // The same scores, from a q above the range of f16 and a k below it.
        for (const auto& [name, factor] : {std::pair("q", 0x1p30), std::pair("k", 0x1p-30)}) {
            HostTensor& tensor = inputs.at(name);
            tensor.generate([&](Index index) { return factor * tensor[index]; });
        }
    }

private:
    enum class Profile { rising, late, level, sink };
    static constexpr Index patterns = 8;

    [[nodiscard]] double height(Profile profile, Index key) const {
        if (profile == Profile::rising)
            return static_cast<double>(key + 1) / static_cast<double>(shape_.keys);
        // Under a mask, most rows never reach the last key.
        if (profile == Profile::late) return key == shape_.keys - 1 ? 1 : key == shape_.keys / 2 ? 0.5 : 0;
        return profile == Profile::sink && key > 0 ? 2 : 1;
    }

    /// The score at a height of 1.
    [[nodiscard]] double strength(Index pattern) const {
        // With this lead, one key outweighs all the others a few times.
        const double lead = std::log(static_cast<double>(shape_.keys)) + 2;
        const double steep = std::clamp(static_cast<double>(shape_.keys) / 2, 100.0, 1000.0);
        return std::array{12.0, steep, lead, 200.0, 120.0, -120.0, -lead, -70'000.0}.at(pattern);
    }

    /// Columns with a mean, a few of them zero or so large that a sum of them leaves f16.
    void make_values(HostTensor& v, const Capacity& capacity, Noise noise) const {
        const double largest = std::min({0x1p60, capacity.throughout().largest / 2,
                                         capacity.sums.largest / 2 / static_cast<double>(shape_.keys)});
        fill(shape_, v, [&](const Place& at) {
            if (at.column % 16 == 2) return largest * noise.uniform(at.index, 0.25, 1);
            if (at.column % 16 == 11 || at.token % 17 == 5) return 0.0;
            return noise.bell(at.index) + static_cast<double>(at.column % 3) / 2;
        });
    }

    Shape shape_;
    Index per_head_;  ///< The patterns that the rows of one key head take in turn.
};

/// Nearly even weights, and a v that is zero but for marks. So few share a column that one outweighs the
/// column's bound, and some trial has a mark in every 13 keys.
class Marks {
public:
    explicit Marks(const Shape& shape) : shape_(shape), most_(marks_per_column * shape.dim) {}

    [[nodiscard]] Index trials() const {
        return shape_.keys <= 16 ? 0 : std::min(Deal::hands_for(shape_.keys, most_), most_trials);
    }

    void make(Tensors& inputs, Index number, Noise noise) const {
        for (const char* name : {"q", "k"}) fill_bell(inputs.at(name), gain_for(shape_, 0.05), noise);
        const Deal deal(shape_.keys, trials(), most_);
        const Noise sizes = noise.stream("v");
        fill(shape_, inputs.at("v"), [&](const Place& at) {
            const Index mark = deal.number(number, at.token);
            if (mark < 0 || mark % shape_.dim != at.column) return 0.0;
            // With one sign throughout, a tile would have the same share of the numerator and the
            // denominator. The size keeps the results far from subnormal.
            return (2 * mark < deal.size(number) ? 64 : -64) * sizes.uniform(at.index, 1, 1.5);
        });
    }

private:
    static constexpr Index marks_per_column = 12;
    static constexpr Index most_trials = 8;

    Shape shape_;
    Index most_;
};

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    const Shape shape(problem);
    Capacity capacity = Capacity::of(problem, promise);
    // The scores are sums that pass from one stage to the next.
    capacity.sums = intersection(capacity.sums, format_of(promise.intermediates));
    std::vector<Trial> list;
    if (OneHot(shape).suits(capacity))
        list.push_back(trial_for(problem, capacity, {"one-hot", Trial::Kind::exact}));
    add_series(list, trial_for(problem, capacity, {"profiles", Trial::Kind::hard}), Profiles(shape).trials());
    add_series(list, {"marks", Trial::Kind::hard}, Marks(shape).trials());
    list.push_back({"real", Trial::Kind::real});
    return list;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Shape shape(problem);
    const auto [series, number] = place_in_series(trial);
    Tensors inputs = allocate_inputs(problem);
    if (trial.kind == Trial::Kind::exact) {
        OneHot(shape).make(inputs, Capacity::of(problem, trial), noise);
    } else if (plain_name(series) == "profiles") {
        Profiles(shape).make(inputs, Capacity::of(problem, trial), number, noise);
    } else if (series == "marks") {
        Marks(shape).make(inputs, number, noise);
    } else {
        // With this deviation a few dozen keys carry a row, as in a trained model.
        for (const char* name : {"q", "k"}) fill_bell(inputs.at(name), gain_for(shape, 2), noise);
        fill_bell(inputs.at("v"), 1, noise);
    }
    return inputs;
}

}  // namespace nnbench::attention
