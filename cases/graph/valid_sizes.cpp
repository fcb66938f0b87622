#include "cases/graph/valid_sizes.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench::graph {
namespace {

/// A least size or a step past so many of the stated multiple is not found.
constexpr Index longest_scan = 130;

Work work_of(const Instance& instance) {
    Index largest = instance.largest_tensor;
    for (const Shape& shape : instance.input_shapes) largest = std::max(largest, checked_product(shape));
    return {static_cast<double>(largest), instance.product_flops + instance.other_flops};
}

}  // namespace

ValidSizes::ValidSizes(const Signature& signature) : signature_(signature) {
    find_example();
    smallest_ = example_;
    // One key may hold another up, as a filter's size does an image's.
    for (int round = 0; round < 2; ++round) {
        for (const auto [key, stated] : std::views::enumerate(signature.keys)) {
            const Index first = round_up(stated.least, stated.multiple);
            const Index end = std::min(smallest_[key], first + longest_scan * stated.multiple);
            Index size = first;
            while (size < end && !takes(smallest_, key, size)) size += stated.multiple;
            if (size < end) smallest_[key] = size;
        }
    }
    for (std::size_t key = 0; key < smallest_.size(); ++key) steps_.push_back(find_step(key));
}

void ValidSizes::find_example() {
    const bool is_stated =
        std::ranges::all_of(signature_.keys, [](const SizeKey& key) { return key.example.has_value(); });
    std::string first_cause;
    for (const Index guess : {16, 64, 8, 48, 60, 256, 1, 2, 3, 4, 5, 7, 12, 32, 128, 768, 1024}) {
        example_.clear();
        for (const SizeKey& key : signature_.keys)
            example_.push_back(key.example.value_or(round_up(std::max(guess, key.least), key.multiple)));
        try {
            static_cast<void>(signature_.specs(signature_.bind(example_), example_, DType::f32));
            return;
        } catch (const RequestError& error) {
            if (example_.empty()) throw;
            std::vector<std::string> settings;
            for (const auto& [key, size] : signature_.parameters_of(example_))
                settings.push_back(fmt::format("{}={}", key, size));
            if (first_cause.empty())
                first_cause = fmt::format("with {}: {}", fmt::join(settings, " "), error.what());
            if (is_stated) throw RequestError(first_cause);
        }
    }
    throw RequestError(first_cause + ". If other sizes fit, give each as the metadata nnbench.default.AXIS");
}

bool ValidSizes::takes(Sizes sizes, std::size_t key, Index size) const {
    sizes[key] = size;
    return work(sizes).has_value();
}

Index ValidSizes::find_step(std::size_t key) const {
    const Index multiple = signature_.keys[key].multiple;
    const auto is_step = [&](const Sizes& others, Index step) {
        return takes(others, key, smallest_[key] + step) && takes(others, key, smallest_[key] + 2 * step);
    };
    for (Index step = multiple; step <= longest_scan * multiple; step += multiple) {
        if (is_step(smallest_, step) || is_step(example_, step)) return step;
    }
    return is_step(smallest_, smallest_[key]) ? smallest_[key] : 0;
}

Index ValidSizes::at_least(std::size_t key, Index size) const {
    if (size <= smallest_[key]) return smallest_[key];
    return steps_[key] == 0 ? example_[key] : smallest_[key] + round_up(size - smallest_[key], steps_[key]);
}

std::optional<Work> ValidSizes::work(const Sizes& sizes) const {
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = known_.try_emplace(sizes);
    if (!is_new) return place->second;
    try {
        const Instance instance = signature_.bind(sizes);
        static_cast<void>(signature_.specs(instance, sizes, DType::f32));
        return place->second = work_of(instance);
    } catch (const RequestError&) {
        return std::nullopt;
    }
}

}  // namespace nnbench::graph
