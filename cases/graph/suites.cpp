#include "cases/graph/suites.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "cases/graph/cost_model.hpp"

namespace nnbench::graph {
namespace {

constexpr Work smoke_work{.elements = 0x1p15, .flops = 0x1p24};
constexpr Work standard_work{.elements = 0x1p24, .flops = 0x1p34};
constexpr Work edge_row_work{.elements = 0x1p21, .flops = 0x1p28};
constexpr Work random_work{.elements = 0x1p16, .flops = 0x1p23};

bool fits_within(const std::optional<Work>& work, const Work& most) {
    return work && work->elements <= most.elements && work->flops <= most.flops;
}

/// A graph whose fixed axes are large must still get cases beyond its smallest.
Work with_room_for_smallest(const Work& most, const ValidSizes& valid) {
    const Work least = valid.work(valid.smallest()).value();
    return {std::max(most.elements, 4 * least.elements), std::max(most.flops, 4 * least.flops)};
}

/// Doubles the keys in turn, none past its ceiling.
Sizes grown(Sizes sizes, const Sizes& ceilings, const ValidSizes& valid, const Work& most) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (auto key = sizes.size(); key-- > 0;) {
            Sizes larger = sizes;
            const auto power = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(sizes[key]) + 1));
            larger[key] = std::min(valid.at_least(key, power), ceilings[key]);
            if (larger[key] <= sizes[key] || !fits_within(valid.work(larger), most)) continue;
            sizes = larger;
            has_grown = true;
        }
    }
    return sizes;
}

Sizes smoke_sizes(const Signature& signature, const ValidSizes& valid) {
    Sizes ceilings;
    for (const SizeKey& key : signature.keys) ceilings.push_back(key.example.value_or(max_index));
    if (fits_within(valid.work(ceilings), smoke_work)) return ceilings;
    return grown(valid.smallest(), ceilings, valid, smoke_work);
}

Sizes standard_sizes(const Signature& signature, const ValidSizes& valid) {
    Sizes ceilings;
    for (const SizeKey& key : signature.keys) ceilings.push_back(key.example.value_or(max_index));
    return grown(valid.example(), ceilings, valid, standard_work);
}

/// Makes the rows of `edge`. Each has the sizes that it is about, and the others as small odd numbers that
/// differ, so that a wrong stride shows.
class EdgeRows {
public:
    EdgeRows(const Signature& signature, const ValidSizes& valid) : signature_(signature), valid_(valid) {}

    std::vector<Parameters> make() && {
        const std::size_t keys = signature_.keys.size();
        std::vector<std::string> all_least;
        all_least.reserve(keys);
        for (std::size_t key = 0; key < keys; ++key)
            all_least.push_back(fmt::format("{} == {}", name(key), valid_.smallest()[key]));
        add("smallest", valid_.smallest(),
            keys == 0 ? "its only shape" : fmt::to_string(fmt::join(all_least, " && ")));
        for (std::size_t key = 0; key < keys; ++key) {
            add_for_key("least", key, 1, all_least[key]);
            for (const auto& [stem, tile] : {std::pair{"ragged", 64}, {"ragged-wide", 1024}}) {
                const Index size = valid_.at_least(key, tile + 3);
                if (size > tile && size % tile != 0)
                    add_for_key(stem, key, size, fmt::format("{0} > {1} && {0} % {1} != 0", name(key), tile));
            }
            for (const auto& [stem, limit] : {std::pair{"long", 16'384}, {"huge", 65'536}}) {
                if (valid_.at_least(key, limit + 3) > limit)
                    add_for_key(stem, key, limit + 3, fmt::format("{} > {}", name(key), limit));
            }
        }
        add_all_ragged();
        return std::move(rows_);
    }

private:
    [[nodiscard]] const std::string& name(std::size_t key) const { return signature_.keys[key].name; }

    bool add(std::string row_name, const Sizes& sizes, std::string hazard) {
        if (!rows_.empty() && !fits_within(valid_.work(sizes), most_)) return false;
        if (!added_.insert(sizes).second) return true;
        Parameters& cells = rows_.emplace_back(signature_.parameters_of(sizes));
        cells["name"] = std::move(row_name);
        cells["hazard"] = std::move(hazard);
        return true;
    }

    /// From `base` on.
    [[nodiscard]] Sizes unequal_sizes(Index base) const {
        constexpr std::array offsets{0, 2, 4, 6};
        Sizes sizes;
        for (const Index least : valid_.smallest())
            sizes.push_back(
                valid_.at_least(sizes.size(), least - 1 + base + offsets[sizes.size() % offsets.size()]));
        return sizes;
    }

    void add_for_key(std::string_view stem, std::size_t key, Index size, const std::string& hazard) {
        for (Sizes sizes : {unequal_sizes(3), unequal_sizes(2), valid_.smallest(), valid_.example()}) {
            sizes[key] = valid_.at_least(key, size);
            if (add(fmt::format("{}-{}", stem, name(key)), sizes, hazard)) return;
        }
    }

    void add_all_ragged() {
        for (const Index tile : {64, 32, 16, 8}) {
            const Sizes sizes = unequal_sizes(tile + 1);
            std::vector<std::string> terms;
            for (const auto [key, size] : std::views::enumerate(sizes)) {
                if (size > tile && size % tile != 0)
                    terms.push_back(fmt::format("{0} > {1} && {0} % {1} != 0", name(key), tile));
            }
            if (terms.size() > 1 && add("ragged", sizes, fmt::to_string(fmt::join(terms, " && ")))) return;
        }
    }

    const Signature& signature_;
    const ValidSizes& valid_;
    Work most_ = with_room_for_smallest(edge_row_work, valid_);
    std::vector<Parameters> rows_;
    std::set<Sizes> added_;
};

}  // namespace

std::vector<Parameters> suite_rows(const Signature& signature, const ValidSizes& valid,
                                   std::string_view suite) {
    if (suite == "edge") return EdgeRows(signature, valid).make();
    if (suite == "smoke") return {signature.parameters_of(smoke_sizes(signature, valid))};
    if (suite == "standard" || suite == "headline")
        return {signature.parameters_of(standard_sizes(signature, valid))};
    return {};
}

Sizes random_sizes(const ValidSizes& valid, Random& random) {
    const Work most = with_room_for_smallest(random_work, valid);
    for (Index limit = 2100; limit > 1; limit = limit * 7 / 8) {
        Sizes sizes;
        for (const Index least : valid.smallest())
            sizes.push_back(valid.at_least(sizes.size(), least - 1 + random.edgy_size(limit)));
        if (fits_within(valid.work(sizes), most)) return sizes;
    }
    return valid.smallest();
}

ShapeSpace shape_space(const Signature& signature, const ValidSizes& valid) {
    const std::size_t keys = signature.keys.size();
    ShapeSpace space;
    for (std::size_t key = 0; key < keys; ++key) {
        // The pairs of classes grow with the square of both counts.
        KeyClasses classes = tiled_size_classes(keys <= 2 ? 1024 : 128);
        if (keys > 4) classes.fine = classes.coarse;
        const auto is_out_of_reach = [&](const Range& range) {
            const Index first = valid.at_least(key, static_cast<Index>(range.low));
            return !range.contains(static_cast<double>(first)) &&
                   !range.contains(static_cast<double>(valid.at_least(key, first + 1)));
        };
        std::erase_if(classes.coarse, is_out_of_reach);
        std::erase_if(classes.fine, is_out_of_reach);
        space.add_coordinate(key, signature.keys[key].name, Quantity::Kind::size,
                             {static_cast<double>(valid.smallest()[key]), 0x1p28}, classes);
        for (std::size_t other = 0; other < key; ++other) space.ties.push_back({other, key});
    }
    const auto sizes_at = [keys](const Point& point) {
        Sizes sizes;
        for (std::size_t key = 0; key < keys; ++key) sizes.push_back(static_cast<Index>(point[key]));
        return sizes;
    };
    space.point_of = [&signature](const Case& problem) {
        Point point;
        for (const auto [key, each] : std::views::enumerate(signature.keys))
            point[key] = problem.value(each.name);
        return point;
    };
    space.parameters_of = [&signature, sizes_at](const Point& point) {
        return signature.parameters_of(sizes_at(point));
    };
    space.mend = [&valid, keys](Point& point) {
        for (std::size_t key = 0; key < keys; ++key)
            point[key] = static_cast<double>(valid.at_least(key, static_cast<Index>(point[key])));
    };
    space.cost = [model = CostModel(signature, valid), sizes_at](const Point& point) {
        return model.seconds(sizes_at(point));
    };
    return space;
}

}  // namespace nnbench::graph
