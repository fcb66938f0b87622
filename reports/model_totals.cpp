#include "reports/model_totals.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "reports/text.hpp"

namespace nnbench {
namespace {

/// One case of a model. Its times are for all its repeats, in microseconds.
struct ModelLayer {
    const Result* best = nullptr;
    Index repeats = 0;
    double time_us = 0;
    std::optional<double> peer_us;
    /// What the measured limits allow, and never more than `time_us`.
    double floor_us = 0;

    [[nodiscard]] double spare_us() const { return time_us - floor_us; }
};

/// One model in one dtype and layout on one device, with the best kernel at full precision for each layer.
struct ModelTotal {
    std::string name;  ///< "resnet-50 f16 last"
    const DeviceRecord* device = nullptr;
    std::vector<ModelLayer> layers;  ///< Those with the most to give first.
    Index untimed = 0;               ///< Repeats of the layers that no kernel timed.

    template <typename Value>
    [[nodiscard]] Value sum(Value ModelLayer::* field) const {
        return std::ranges::fold_left(layers | std::views::transform(field), Value{}, std::plus());
    }
};

void add_layer(ModelTotal& total, const Ranking& ranking, Index repeats) {
    const Standing* own = fastest(ranking, false, Promise{});
    if (own == nullptr) {
        total.untimed += repeats;
        return;
    }
    const auto for_all = [&](const Standing* each) {
        return static_cast<double>(repeats) * each->rates->time_us;
    };
    const Standing* peer = fastest(ranking, true, Promise{});
    total.layers.push_back(
        {.best = own->result,
         .repeats = repeats,
         .time_us = for_all(own),
         .peer_us = peer != nullptr ? std::optional(for_all(peer)) : std::nullopt,
         .floor_us = for_all(own) * std::min(own->rates->roofline_share.value_or(0), 1.0)});
}

/// The peers' time and the speed-up, over the layers that have a peer.
std::pair<std::string, std::string> against_peers(const ModelTotal& total) {
    double own = 0;
    double peers = 0;
    Index count = 0;
    for (const ModelLayer& layer : total.layers) {
        if (!layer.peer_us) continue;
        own += layer.time_us;
        peers += *layer.peer_us;
        count += layer.repeats;
    }
    if (count == 0) return {};
    return {
        format_time(peers) +
            (count < total.sum(&ModelLayer::repeats) ? fmt::format(" for {}", counted(count, "layer")) : ""),
        format_ratio(peers / own)};
}

std::vector<ModelTotal> total_models(std::span<const Ranking> rankings) {
    // A model may mix dtypes, or be swept over them. It is swept if some problem has several.
    std::map<std::string, std::set<Layout>> layouts;
    std::map<std::tuple<std::string, std::string, Parameters>, DType> first_dtype;
    std::set<std::string> swept;
    std::map<std::string, std::set<DType>> dtypes;
    const auto is_plain = [](const Ranking& ranking) { return ranking.front().result->problem.form.empty(); };
    for (const Ranking& ranking : rankings | std::views::filter(is_plain)) {
        const CaseRecord& problem = ranking.front().result->problem;
        for (const std::string& model : problem.models | std::views::keys) {
            if (problem.layout != Layout::none) layouts[model].insert(problem.layout);
            dtypes[model].insert(problem.dtype);
            const auto seen =
                first_dtype.emplace(std::tuple(model, problem.operation, problem.parameters), problem.dtype);
            if (seen.first->second != problem.dtype) swept.insert(model);
        }
    }
    std::map<std::pair<std::string, const DeviceRecord*>, ModelTotal> totals;
    for (const Ranking& ranking : rankings | std::views::filter(is_plain)) {
        const CaseRecord& problem = ranking.front().result->problem;
        for (const auto& [model, repeats] : problem.models) {
            const bool is_mixed = dtypes[model].size() > 1 && !swept.contains(model);
            // A layer that has no layout belongs to the total of each.
            const bool joins_all = problem.layout == Layout::none && !layouts[model].empty();
            for (const Layout layout : joins_all ? layouts[model] : std::set{problem.layout}) {
                const std::string name =
                    fmt::format("{} {}{}{}", model, is_mixed ? "mixed" : to_string(problem.dtype),
                                layout == Layout::none ? "" : " ", to_string(layout));
                const DeviceRecord* device = ranking.front().device;
                add_layer(totals.try_emplace({name, device}, name, device).first->second, ranking, repeats);
            }
        }
    }
    std::vector<ModelTotal> found;
    for (ModelTotal& total : totals | std::views::values) {
        std::ranges::stable_sort(total.layers, std::greater(), &ModelLayer::spare_us);
        if (!total.layers.empty()) found.push_back(std::move(total));
    }
    return found;
}

TextTable totals_table(std::span<const ModelTotal> totals, bool names_devices) {
    TextTable table{{"Model", "Layers", "Best kernels", "Best peers", "Speed-up", "Floor"}};
    for (const ModelTotal& total : totals) {
        const auto [peers, speedup] = against_peers(total);
        table.push_back(
            {printable(total.name + (names_devices ? " on " + total.device->name : "")),
             total.untimed == 0 ? fmt::to_string(total.sum(&ModelLayer::repeats))
                                : fmt::format("{} of {}", total.sum(&ModelLayer::repeats),
                                              total.sum(&ModelLayer::repeats) + total.untimed),
             format_time(total.sum(&ModelLayer::time_us)), peers, speedup,
             total.sum(&ModelLayer::floor_us) > 0 ? format_time(total.sum(&ModelLayer::floor_us)) : ""});
    }
    return table;
}

TextTable layers_table(const ModelTotal& total, std::size_t most_layers) {
    TextTable table{{printable("Layers of " + total.name), "Repeats", "Time", "Over floor"}};
    for (const ModelLayer& layer : total.layers | std::views::take(most_layers)) {
        table.push_back({printable(layer.best->problem.id), fmt::to_string(layer.repeats),
                         format_time(layer.time_us), format_time(layer.spare_us())});
    }
    return table;
}

}  // namespace

std::vector<TextTable> model_tables(std::span<const Ranking> rankings, bool names_devices,
                                    std::size_t most_layers) {
    const std::vector<ModelTotal> totals = total_models(rankings);
    if (totals.empty()) return {};
    std::vector<TextTable> tables(1, totals_table(totals, names_devices));
    for (const ModelTotal& total : totals) tables.push_back(layers_table(total, most_layers));
    return tables;
}

}  // namespace nnbench
