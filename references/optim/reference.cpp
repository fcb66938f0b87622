#include "references/optim/reference.hpp"

#include <array>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "references/optim/update.hpp"
#include "references/pieces.hpp"
#include "references/sampling.hpp"

namespace nnbench::optim {
namespace {

/// A piece of each input in f64. A tensor that the rule lacks is zero.
struct Operands {
    using Values = std::array<double, Piece::capacity>;

    Operands(const Tensors& inputs, const Piece& piece) {
        const auto load = [&](std::string_view name, Values& values) {
            const auto found = inputs.find(name);
            if (found != inputs.end()) found->second.load(piece.first, std::span(values).first(piece.size));
        };
        load("w", w);
        load("g", g);
        load("m", m);
        load("v", v);
    }

    Values w{};
    Values g{};
    Values m{};
    Values v{};
};

/// Calls `use(position, updated)` on all cores, for each element of `ranges`.
template <Rule rule, typename Use>
void for_each_update(const Update& update, const Tensors& inputs, const std::vector<IndexRange>& ranges,
                     const Use& use) {
    for_each_piece(ranges, [&](const Piece& piece) {
        const Operands in(inputs, piece);
        // A local copy cannot alias the outputs, so its constants are hoisted out of the loop.
        const Update local = update;
        for (Index i = 0; i < piece.size; ++i)
            use(piece.position + i, local.apply<rule>(in.w[i], in.g[i], in.m[i], in.v[i]));
    });
}

/// The weights that Lion's other two signs give, wherever f32 cannot tell which sign is right.
std::vector<Alternative> lion_alternatives(const Settings& settings, const Tensors& inputs,
                                           const std::vector<IndexRange>& ranges) {
    std::map<Index, std::vector<Alternative>> by_piece;
    std::mutex mutex;
    const Update update(settings, Promise{});
    for_each_piece(ranges, [&](const Piece& piece) {
        const Operands in(inputs, piece);
        std::vector<Alternative> found;
        for (Index i = 0; i < piece.size; ++i) {
            const Updated updated = update.apply<Rule::lion>(in.w[i], in.g[i], in.m[i], 0);
            if (!rules::is_at_kink(updated.sign_argument)) continue;
            for (const double other : {-1.0, 0.0, 1.0}) {
                const double shift = sign(updated.sign_argument.value) - other;
                if (shift != 0) found.push_back({piece.position + i, updated.w.value + settings.lr * shift});
            }
        }
        const std::scoped_lock lock(mutex);
        if (!found.empty()) by_piece[piece.position] = std::move(found);
    });
    std::vector<Alternative> all;
    for (const auto& [position, found] : by_piece) all.insert(all.end(), found.begin(), found.end());
    return all;
}

template <Rule rule>
Bounds bounds(const Settings& settings, const Tensors& inputs, const Promise& promise,
              const std::vector<Expected>& outputs) {
    Bounds all;
    for (const Expected& output : outputs) all.emplace_back(output.values.size());
    const bool has_wider_kink =
        !intersection(formats_of(promise, settings.dtype).accumulator, format_of(promise.intermediates))
             .holds(format_of(DType::f32));
    const auto store = [&](Index position, const Updated& updated) {
        Bounded w = updated.w;
        if (rule == Rule::lion && rules::is_at_kink(updated.sign_argument)) {
            // The alternatives share this bound, and cover only the kink as f32 sees it.
            const double reach = 2 * settings.lr;
            w = {std::abs(w.value) + reach,
                 w.error + (has_wider_kink ? reach : 4 * format_of(DType::f32).step() * reach) +
                     settings.formats.w.smallest_normal};
        }
        all[0][position] = static_cast<float>(rules::store(settings.formats.w, w).error);
        if (rule != Rule::sgd) all[1][position] = static_cast<float>(updated.m.error);
        if (rule == Rule::adam) all[2][position] = static_cast<float>(updated.v.error);
    };
    for_each_update<rule>(Update(settings, promise), inputs, outputs.front().ranges, store);
    return all;
}

template <Rule rule>
Reference reference_of(const Case& problem, const Tensors& inputs, const std::vector<IndexRange>& ranges) {
    const Settings settings = settings_of(problem);
    std::vector<Expected> outputs;
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_written()) outputs.push_back({spec.name, ranges, HostArray<double>(total_size(ranges))});
    }
    const auto store = [&](Index position, const Updated& updated) {
        outputs[0].values[position] = updated.w.value;
        if (rule != Rule::sgd) outputs[1].values[position] = updated.m.value;
        if (rule == Rule::adam) outputs[2].values[position] = updated.v.value;
    };
    for_each_update<rule>(Update(settings, Promise{}), inputs, ranges, store);
    if (rule == Rule::lion) outputs[0].alternatives = lion_alternatives(settings, inputs, ranges);
    if (rule == Rule::adam && std::ranges::any_of(outputs[2].values, [](double v) { return v < 0; }))
        throw RequestError(fmt::format("{}: v is a mean of squares, and must not be negative", problem.id()));
    return {std::move(outputs),
            [settings, &inputs](const Promise& promise, const std::vector<Expected>& all) {
                return bounds<rule>(settings, inputs, promise, all);
            }};
}

}  // namespace

Reference reference(const Case& problem, const Tensors& inputs, Noise noise) {
    constexpr Index sample_run = 16'384;
    const Settings settings = settings_of(problem);
    const auto bytes = [&](const char* tensor) { return size_of(problem.tensor(tensor).dtype); };
    const std::vector<IndexRange> ranges =
        is_sampled(problem) ? sample_units(settings.count,
                                           {bytes("w"), bytes("g"), bytes(settings.has_m() ? "m" : "w"),
                                            bytes(settings.has_v() ? "v" : "w")},
                                           sample_run, noise)
                            : std::vector<IndexRange>{{0, settings.count}};
    if (settings.rule == Rule::sgd) return reference_of<Rule::sgd>(problem, inputs, ranges);
    if (settings.rule == Rule::adam) return reference_of<Rule::adam>(problem, inputs, ranges);
    return reference_of<Rule::lion>(problem, inputs, ranges);
}

}  // namespace nnbench::optim
