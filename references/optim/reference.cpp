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

/// Calls `use(slice, updated)` for the slices of a piece.
template <Rule rule, typename Use>
void for_each_update(const Update& update, const Tensors& inputs, const Piece& piece, const Use& use) {
    std::array<double, Piece::capacity> w, g, m, v;
    inputs.at("w").load(piece.first, std::span(w).first(piece.size));
    inputs.at("g").load(piece.first, std::span(g).first(piece.size));
    if (rule != Rule::sgd) inputs.at("m").load(piece.first, std::span(m).first(piece.size));
    if (rule == Rule::adam) inputs.at("v").load(piece.first, std::span(v).first(piece.size));
    // Copies cannot alias the outputs, so their constants are hoisted out of the loop.
    rules::for_each_slice(piece.size, [&, update, use](rules::Slice slice) {
        use(slice, update.apply<rule>(slice.load(w.data()), slice.load(g.data()),
                                      rule != Rule::sgd ? slice.load(m.data()) : Lanes::Zero(),
                                      rule == Rule::adam ? slice.load(v.data()) : Lanes::Zero()));
    });
}

/// Adds the weights that Lion's other two signs give, wherever f32 cannot tell which sign is right.
void add_lion_alternatives(std::vector<Alternative>& found, Index position, rules::Slice slice,
                           const Updated& updated, double lr) {
    const Bounded& argument = updated.sign_argument;
    if (!rules::is_at_kink(argument).any()) return;
    for (Index lane = 0; lane < slice.size; ++lane) {
        if (!rules::is_at_kink<double>({argument.value[lane], argument.error[lane]})) continue;
        for (const double other : {-1.0, 0.0, 1.0}) {
            const double shift = sign(argument.value)[lane] - other;
            if (shift != 0)
                found.push_back({position + slice.first + lane, updated.w.value[lane] + lr * shift});
        }
    }
}

template <Rule rule>
Bounds bounds(const Settings& settings, const Tensors& inputs, const Promise& promise,
              const std::vector<Expected>& outputs) {
    Bounds all;
    for (const Expected& output : outputs) all.emplace_back(output.values.size());
    const bool has_wider_kink =
        !intersection(formats_of(promise, settings.dtype).accumulator, format_of(promise.intermediates))
             .holds(format_of(DType::f32));
    // At Lion's kink the alternatives share the bound, and cover only the kink as f32 sees it.
    const double reach = 2 * settings.lr;
    const double kink_error = (has_wider_kink ? reach : 4 * format_of(DType::f32).step() * reach) +
                              settings.formats.w.smallest_normal;
    const Update update(settings, promise);
    for_each_piece(outputs.front().ranges, [&](const Piece& piece) {
        const auto store = [&, format = settings.formats.w](rules::Slice slice, const Updated& updated) {
            Bounded w = updated.w;
            if constexpr (rule == Rule::lion) {
                const auto is_at_kink = rules::is_at_kink(updated.sign_argument);
                w = {is_at_kink.select(w.value.abs() + reach, w.value),
                     is_at_kink.select(w.error + kink_error, w.error)};
            }
            slice.store(&all[0][piece.position], rules::store(format, w).error);
            if (rule != Rule::sgd) slice.store(&all[1][piece.position], updated.m.error);
            if (rule == Rule::adam) slice.store(&all[2][piece.position], updated.v.error);
        };
        for_each_update<rule>(update, inputs, piece, store);
    });
    return all;
}

template <Rule rule>
Reference reference_of(const Case& problem, const Tensors& inputs, const std::vector<IndexRange>& ranges) {
    const Settings settings = settings_of(problem);
    std::vector<Expected> outputs;
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_written()) outputs.push_back({spec.name, ranges, HostArray<double>(total_size(ranges))});
    }
    const Update update(settings, Promise{});
    std::map<Index, std::vector<Alternative>> alternatives_by_piece;
    std::mutex mutex;
    for_each_piece(ranges, [&](const Piece& piece) {
        std::vector<Alternative> found;
        for_each_update<rule>(update, inputs, piece, [&](rules::Slice slice, const Updated& updated) {
            slice.store(&outputs[0].values[piece.position], updated.w.value);
            if (rule != Rule::sgd) slice.store(&outputs[1].values[piece.position], updated.m.value);
            if (rule == Rule::adam) slice.store(&outputs[2].values[piece.position], updated.v.value);
            if (rule == Rule::lion) add_lion_alternatives(found, piece.position, slice, updated, settings.lr);
        });
        if (rule == Rule::adam &&
            (Eigen::ArrayXd::Map(&outputs[2].values[piece.position], piece.size) < 0).any())
            throw RequestError(
                fmt::format("{}: v is a mean of squares, and must not be negative", problem.id()));
        if (found.empty()) return;
        const std::scoped_lock lock(mutex);
        alternatives_by_piece[piece.position] = std::move(found);
    });
    std::vector<Alternative>& alternatives = outputs[0].alternatives;
    for (const auto& [position, found] : alternatives_by_piece)
        alternatives.insert(alternatives.end(), found.begin(), found.end());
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
