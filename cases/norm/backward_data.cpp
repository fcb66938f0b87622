#include "cases/norm/backward_data.hpp"

#include <algorithm>
#include <cmath>

#include "cases/hard_patterns.hpp"
#include "cases/norm/affine_data.hpp"
#include "cases/sparse_sums.hpp"
#include "references/norm/form.hpp"
#include "references/norm/optional_input.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {
namespace {

enum class Gradient {
    offset,       ///< x lies far from zero, which 16 bits of the mean cannot follow.
    constant,     ///< x equals its mean, and rstd is as large as eps allows.
    outliers,     ///< In x, the last element among them.
    masked,       ///< dy is zero throughout, or in most channels.
    loss_scaled,  ///< dy times gamma overflows f16.
    faint,        ///< dy times x underflows f16.
    beyond_f16,   ///< x is above its range, and dy and dx are below it.
    ordinary,
};

constexpr Index hard_gradients = static_cast<Index>(Gradient::ordinary);

constexpr const char* sparse_channels_name = "sparse channels";
constexpr const char* sparse_groups_name = "sparse groups";

/// So many terms of like size keep a sum's bound to a small part of one of them.
Index most_terms(const NumberFormat& sums) {
    return std::clamp<Index>(static_cast<Index>(std::pow(0.05 / sums.step(), 2.0 / 3)), 2, 2048);
}

/// The sums of dgamma and dbeta.
SparseSums sparse_channels(const Shape& shape, const Capacity& capacity) {
    return {shape.channels, shape.samples * shape.spatial, most_terms(capacity.sums), shape.elements()};
}

/// A group's sums show only through dx, in which one term must outweigh a step of their random walk.
SparseSums sparse_groups(const Shape& shape, const Capacity& capacity) {
    const double step = capacity.results.step();
    const auto most = std::min(most_terms(capacity.sums), static_cast<Index>(0.008 / (step * step)));
    return {shape.total_groups(), shape.group_size(), most, shape.elements()};
}

/// What the values of a group are drawn from. The saved statistics are these, and not those of the values
/// drawn, so a kernel must take them as given, and dx does not vanish in groups of one or two.
struct Population {
    Gradient pattern = Gradient::ordinary;
    double mean = 0;
    double deviation = 1;
    double rstd = 1;
    double gain = 1;  ///< Of dy.
    /// dy has a mean and follows x, so that both of the group's sums matter however long it is.
    double dy_level = 0;
    double dy_slope = 0;
};

Population population_of(bool is_centred, Gradient pattern, Noise noise, Index group) {
    const auto either_side = [&](Index draw) {
        const double value = noise.uniform(4 * group + draw, -0.5, 0.5);
        return value + std::copysign(0.25, value);
    };
    return {.pattern = pattern,
            .mean = is_centred ? noise.uniform(4 * group, -1, 1) : 0,
            .deviation = noise.uniform(4 * group + 1, 0.5, 2),
            .dy_level = either_side(2),
            .dy_slope = either_side(3)};
}

void apply_pattern(Population& group, double eps, DType x_dtype) {
    constexpr double loss_scale = 2048;
    const auto scale_x = [&](double factor) {
        group.mean *= factor;
        group.deviation *= factor;
    };
    switch (group.pattern) {
        case Gradient::offset:
            group.mean *= 64;
            break;
        case Gradient::constant:
            group.mean = round_to(x_dtype, group.mean);
            group.deviation = 0;
            // dx must fit f16.
            group.gain = std::min(1.0, 32 * std::sqrt(eps));
            break;
        case Gradient::loss_scaled:
            scale_x(loss_scale / 2);
            group.gain = loss_scale;
            break;
        case Gradient::faint:
            scale_x(0x1p-7);
            group.gain = 0x1p-10;
            break;
        case Gradient::beyond_f16:
            scale_x(0x1p20);
            group.gain = 0x1p-30;
            break;
        case Gradient::outliers:
        case Gradient::masked:
        case Gradient::ordinary:
            break;
    }
    group.rstd = 1 / std::sqrt(group.deviation * group.deviation + eps);
}

/// Calls `values(index, cursor)` for the x and the dy of every element.
template <typename Values>
void fill_elements(Tensors& inputs, const Shape& shape, const Values& values) {
    HostTensor& x = inputs.at("x");
    HostTensor& dy = inputs.at("dy");
    // A device may flush a denormal input, which would only loosen the bound.
    const auto set = [](HostTensor& tensor, Index index, double value) {
        tensor.set(index, std::abs(value) < format_of(tensor.spec().dtype).smallest_normal ? 0 : value);
    };
    parallel_for(shape.elements(), element_grain, [&](Index begin, Index end) {
        Cursor cursor(shape, begin);
        for (Index index = begin; index < end; ++index, cursor.advance()) {
            const auto [x_value, dy_value] = values(index, cursor);
            set(x, index, x_value);
            set(dy, index, dy_value);
        }
    });
}

void fill_dense(Tensors& inputs, const Case& problem, const Trial& trial, Noise noise) {
    const Shape shape = shape_of(problem);
    const bool is_hard = trial.kind == Trial::Kind::hard;
    const Capacity capacity = Capacity::of(problem, trial);
    const Index first = first_pattern(trial, shape.total_groups());
    const DType x_dtype = problem.tensor("x").dtype;
    const bool is_centred = form_of(problem).is_centred;
    const Noise draws = noise.stream("groups");
    std::vector<Population> groups;
    groups.reserve(shape.total_groups());
    for (Index group = 0; group < shape.total_groups(); ++group) {
        const auto pattern = static_cast<Gradient>((first + group) % hard_gradients);
        const bool applies = is_hard && (!capacity.has_narrow_sums() || pattern == Gradient::masked) &&
                             (has_wide_range(capacity.throughout()) || pattern != Gradient::beyond_f16);
        groups.push_back(population_of(is_centred, applies ? pattern : Gradient::ordinary, draws, group));
        apply_pattern(groups.back(), shape.eps, x_dtype);
    }
    if (is_centred) inputs.at("mean").generate([&](Index group) { return groups[group].mean; });
    const double largest_rstd = format_of(problem.tensor("rstd").dtype).largest;
    inputs.at("rstd").generate([&](Index group) { return std::min(groups[group].rstd, largest_rstd); });
    fill_affine(inputs, is_hard, 1000, noise);

    const OptionalInput gamma(inputs, "gamma", 1);
    const double outlier = std::min(30.0, std::sqrt(static_cast<double>(shape.group_size())));
    fill_elements(
        inputs, shape,
        [&, xs = noise.stream("x"), dys = noise.stream("dy")](Index index, const Cursor& cursor) {
            const Population& group = groups[cursor.group()];
            const double normal = xs.bell(index);
            const bool is_outlier = group.pattern == Gradient::outliers &&
                                    (cursor.member() == shape.group_size() - 1 || xs.bits(~index) % 61 == 0);
            const bool is_masked =
                group.pattern == Gradient::masked && (group.dy_level < 0 || cursor.channel() % 3 != 1);
            const double dy = group.gain * (dys.bell(index) + group.dy_level + group.dy_slope * normal);
            return std::pair(
                group.mean + group.deviation * (is_outlier ? std::copysign(outlier, normal) : normal),
                is_masked                     ? 0
                : gamma[cursor.channel()] < 0 ? -dy
                                              : dy);
        });
}

/// Terms of like size. u stays where the swish has a fair slope.
template <typename HasTerm>
void fill_sparse(Tensors& inputs, const Shape& shape, const Capacity& capacity, Noise noise,
                 const HasTerm& has_term) {
    const auto like = [](Noise draws, Index index, double size) {
        const double draw = draws.uniform(index, -0.25, 0.25);
        return size * (draw + std::copysign(1.0, draw));
    };
    const auto fill = [&](const char* name, const auto& value_at) {
        if (inputs.contains(name)) inputs.at(name).generate(value_at);
    };
    fill("gamma", [&, draws = noise.stream("gamma")](Index channel) { return like(draws, channel, 0.5); });
    fill("beta", [draws = noise.stream("beta")](Index channel) { return draws.uniform(channel, 0, 0.5); });
    fill("mean", [](Index) { return 0; });
    fill("rstd", [](Index) { return 1; });
    // One term over a long group's size must be a normal number in f16.
    const double height = capacity.has_narrow_sums() ? 16 : 16'384;
    fill_elements(inputs, shape,
                  [&, xs = noise.stream("x"), dys = noise.stream("dy")](Index index, const Cursor& cursor) {
                      return std::pair(like(xs, index, 0.5), has_term(cursor) ? like(dys, index, height) : 0);
                  });
}

}  // namespace

std::vector<Trial> backward_trials(const Case& problem, const Promise& promise) {
    const Shape shape = shape_of(problem);
    const Capacity capacity = capacity_without_products(problem, promise);
    std::vector<Trial> list;
    // Shorter sums show every term on ordinary data.
    const Index most = most_terms(capacity.sums);
    if (form_of(problem).has_gamma && shape.samples * shape.spatial > most) {
        add_series(list, trial_for(problem, capacity, {sparse_channels_name, Trial::Kind::hard}),
                   sparse_channels(shape, capacity).trials());
    }
    if (shape.group_size() > most) {
        add_series(list, trial_for(problem, capacity, {sparse_groups_name, Trial::Kind::hard}),
                   sparse_groups(shape, capacity).trials());
    }
    for (Trial& trial : trials_with_patterns(problem, capacity, shape.total_groups(), hard_gradients))
        list.push_back(std::move(trial));
    return list;
}

Tensors make_backward_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Shape shape = shape_of(problem);
    const Capacity capacity = Capacity::of(problem, trial);
    const SeriesPlace place = place_in_series(trial);
    Tensors inputs = allocate_inputs(problem);
    if (plain_name(place.series) == sparse_channels_name) {
        const SparseSums sums = sparse_channels(shape, capacity);
        fill_sparse(inputs, shape, capacity, noise, [&](const Cursor& cursor) {
            return sums.has_term(place.number, cursor.channel(), cursor.row());
        });
    } else if (plain_name(place.series) == sparse_groups_name) {
        const SparseSums sums = sparse_groups(shape, capacity);
        fill_sparse(inputs, shape, capacity, noise, [&](const Cursor& cursor) {
            return sums.has_term(place.number, cursor.group(), cursor.place());
        });
    } else {
        fill_dense(inputs, problem, trial, noise);
    }
    return inputs;
}

}  // namespace nnbench::norm
