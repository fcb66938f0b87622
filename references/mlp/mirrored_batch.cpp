#include "references/mlp/mirrored_batch.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "references/mlp/gradient_errors.hpp"

namespace nnbench::mlp {
namespace {

/// More samples than this, padding apart, would not each show in the sums.
constexpr std::size_t most_samples = 2048;

Array gather_samples(const HostTensor& tensor, std::span<const Index> samples) {
    const Index units = tensor.spec().shape.back();
    Array values(units, std::ssize(samples));
    for (Index column = 0; const Index sample : samples)
        tensor.load(sample * units, {&values(0, column++), static_cast<std::size_t>(units)});
    return values;
}

Block block_of(const Model& model, std::span<const Index> samples) {
    return model.forward_and_backward(gather_samples(model.inputs.at("x"), samples),
                                      gather_samples(model.inputs.at("target"), samples));
}

/// Calls `use(first, count)` for runs of a list that are short enough to be a cohort.
void for_each_run(const Model& model, std::size_t size,
                  const std::function<void(std::size_t, std::size_t)>& use) {
    const auto run = static_cast<std::size_t>(model.cohort_size);
    for (std::size_t first = 0; first < size; first += run) use(first, std::min(run, size - first));
}

/// The spacing of the format's numbers around each value.
Array spacings(const NumberFormat& format, const Array& values) {
    return values.unaryExpr([&](double value) { return format.spacing(value); });
}

/// Adds up the errors of the sums over a mirrored batch.
class MirroredErrors {
public:
    /// `terms` counts the samples that are not padding.
    MirroredErrors(const Model& model, const Arithmetic& arithmetic, Index terms)
        : linear(model.network),
          squares(model.network),
          model_(model),
          arithmetic_(arithmetic),
          propagation_(model, arithmetic),
          // A matrix unit truncates at every term, since each has a block to itself.
          summation_(batch_summation(terms, arithmetic) +
                     static_cast<double>(terms) / 2 * format_of(DType::f32).step()),
          narrowing_(arithmetic.narrowing()) {}

    /// Padding is not counted among a sum's terms: to add a term moves the sum by at most twice its size.
    void add_padding(const Block& block, Index count) {
        const auto copies = static_cast<double>(count);
        Totals errors(model_.network);
        Totals kinks(model_.network);
        errors.squares =
            add_alone(block, 0.5, errors, kinks) + block.layers.back().feedback.square().sum() / 2;
        linear += errors *= 2 * copies;
        squares += kinks *= copies * copies;
    }

    void add_singles(const Block& block) {
        linear.squares += add_alone(block, summation_ + narrowing_, linear, squares);
        keep_loss_terms(block, narrowing_);
    }

    void add_pairs(const Array& x, const Array& first_target, const Array& second_target) {
        const Array is_opposite = positive((first_target - second_target).abs());
        Array output_errors;
        Array rounding_errors;
        for (const Array* target : {&first_target, &second_target}) {
            const Block block = model_.forward_and_backward(x, *target);
            const Array residual = block.layers.back().feedback.abs();
            output_errors = propagation_
                                .both_ways(block,
                                           [&](const FactorErrors& errors) {
                                               add_opposed_errors(block.layers[errors.depth], errors);
                                           })
                                .output;
            // Between them, two opposite residuals are rounded by at most one spacing in the same direction.
            const Array spacing = spacings(arithmetic_.operands(),
                                           residual + output_errors + 2 * is_opposite * block.output.abs());
            rounding_errors = is_opposite * spacing / 2;
            const Array error = output_errors + spacing - rounding_errors;
            linear.squares += (error * (2 * residual + error)).sum();
            keep_loss_terms(block, 0);
        }
        // What the two have in common does not cancel. Several roundings of one sample may add up in a delta.
        const Block common = model_.forward_and_backward(x, (first_target + second_target) / 2);
        const Array extra = rounding_errors.rowwise() * is_opposite.colwise().sum().sqrt();
        Totals errors(model_.network);
        propagation_.both_ways(
            common,
            [&](const FactorErrors& found) {
                add_linear_errors(common.layers[found.depth], found, narrowing_, errors, squares);
            },
            &extra);
        linear += errors *= 2;
    }

    /// Returns how many of the loss's terms count. A far smaller one adds at most its own size to the error.
    Index add_loss_summation() {
        const double small = std::ranges::max(loss_terms_) * 0x1p-12;
        const Index count = std::ranges::count_if(loss_terms_, [&](double term) { return term > small; });
        const double share = batch_summation(count, arithmetic_);
        for (const double term : loss_terms_) linear.squares += term > small ? share * term : term;
        return count;
    }

    Totals linear;
    Totals squares;

private:
    /// Returns the error of the squared residuals.
    double add_alone(const Block& block, double share, Totals& totals, Totals& kinks) const {
        const Array error =
            propagation_
                .both_ways(block,
                           [&](const FactorErrors& errors) {
                               add_linear_errors(block.layers[errors.depth], errors, share, totals, kinks);
                           })
                .residual;
        return (error * (2 * block.layers.back().feedback.abs() + error)).sum();
    }

    /// An error that follows the residual's sign cancels within a pair, or else differs at random. With the
    /// drift cancelled, a bound is 14 deviations, so half the root of the sum of their squares is allowed.
    void add_opposed_errors(const LayerValues& layer, const FactorErrors& errors) {
        constexpr double divisor = 2 * kink_safety;
        const std::size_t depth = errors.depth;
        const Array input = layer.input.abs() + errors.input;
        const Array size = layer.delta.abs();
        Array variance = ((errors.delta + narrowing_ * size) / divisor).square();
        variance(Eigen::placeholders::all, errors.kinks.samples) += errors.kinks.squares;
        add_outer_product(variance, input.square(), squares.weights[depth]);
        add_outer_product(size.square(), (errors.input / divisor).square(), squares.weights[depth]);
        squares.biases[depth] += variance.rowwise().sum();
        add_outer_product(summation_ * size, input, linear.weights[depth]);
        linear.biases[depth] += summation_ * size.rowwise().sum();
    }

    /// `share` is a further error of each.
    void keep_loss_terms(const Block& block, double share) {
        const Array terms = block.layers.back().feedback.square();
        loss_terms_.insert(loss_terms_.end(), terms.data(), terms.data() + terms.size());
        linear.squares += share * terms.sum();
    }

    const Model& model_;
    Arithmetic arithmetic_;
    Propagation propagation_;
    double summation_;
    double narrowing_;
    std::vector<double> loss_terms_;
};

}  // namespace

std::optional<MirroredBatch> MirroredBatch::find(const Model& model) {
    const HostTensor& x = model.inputs.at("x");
    const HostTensor& target = model.inputs.at("target");
    const auto same_row = [](const HostTensor& tensor, Index sample, const std::byte* other) {
        const Index size = tensor.spec().shape.back() * size_of(tensor.spec().dtype);
        return std::memcmp(&tensor.bytes()[sample * size], other, size) == 0;
    };
    const auto target_of = [&](Index sample) {
        return &target.bytes()[sample * model.network.outputs * size_of(target.spec().dtype)];
    };
    const std::vector<std::byte> zeros(model.network.inputs * size_of(x.spec().dtype));
    MirroredBatch batch;
    // By x and the targets' magnitudes.
    std::multimap<std::vector<double>, Index> unpaired;
    for (Index sample = 0; sample < model.network.batch; ++sample) {
        if (same_row(x, sample, zeros.data())) {
            if (batch.padding_sample_.empty()) batch.padding_sample_ = {sample};
            if (same_row(target, sample, target_of(batch.padding_sample_.front()))) {
                ++batch.padding_count_;
                continue;
            }
        }
        if (2 * batch.firsts_.size() + unpaired.size() == most_samples) return std::nullopt;
        std::vector<double> key(model.network.inputs + model.network.outputs);
        x.load(sample * model.network.inputs, std::span(key).first(model.network.inputs));
        for (Index output = 0; output < model.network.outputs; ++output)
            key[model.network.inputs + output] = std::abs(target[sample * model.network.outputs + output]);
        const auto [first, end] = unpaired.equal_range(key);
        const auto other = std::find_if(first, end, [&](const auto& entry) {
            return !same_row(target, sample, target_of(entry.second));
        });
        if (other == end) {
            unpaired.emplace(std::move(key), sample);
            continue;
        }
        batch.firsts_.push_back(other->second);
        batch.seconds_.push_back(sample);
        unpaired.erase(other);
    }
    if (batch.firsts_.empty() || unpaired.size() > batch.firsts_.size()) return std::nullopt;
    for (const auto& [key, sample] : unpaired) batch.singles_.push_back(sample);
    return batch;
}

Totals MirroredBatch::totals(const Model& model) const {
    Totals sums(model.network);
    if (padding_count_ > 0) sums.add(block_of(model, padding_sample_));
    sums *= static_cast<double>(padding_count_);
    for (const std::span<const Index> samples :
         {std::span(firsts_), std::span(seconds_), std::span(singles_)}) {
        for_each_run(model, samples.size(), [&](std::size_t first, std::size_t count) {
            sums.add(block_of(model, samples.subspan(first, count)));
        });
    }
    return sums;
}

Bounds MirroredBatch::bounds(const Model& model, const std::vector<Expected>& outputs,
                             const Arithmetic& arithmetic) const {
    const Index terms = model.network.batch - padding_count_;
    MirroredErrors errors(model, arithmetic, terms);
    if (padding_count_ > 0) errors.add_padding(block_of(model, padding_sample_), padding_count_);
    for_each_run(model, singles_.size(), [&](std::size_t first, std::size_t count) {
        errors.add_singles(block_of(model, std::span(singles_).subspan(first, count)));
    });
    for_each_run(model, firsts_.size(), [&](std::size_t first, std::size_t count) {
        const auto part = [&](const char* tensor, const std::vector<Index>& samples) {
            return gather_samples(model.inputs.at(tensor), std::span(samples).subspan(first, count));
        };
        errors.add_pairs(part("x", firsts_), part("target", firsts_), part("target", seconds_));
    });
    const Index loss_terms = errors.add_loss_summation();
    return stored_gradient_bounds(model.network, outputs, errors.linear, errors.squares,
                                  std::max(terms, loss_terms), arithmetic);
}

}  // namespace nnbench::mlp
