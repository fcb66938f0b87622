#include "apps/mlp/recipe.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include <fmt/format.h>

#include "references/mlp/network.hpp"

namespace nnbench::mlp {

Case Recipe::network_case(const Registry& registry, std::string_view operation) const {
    return make_case(registry.operation(operation),
                     {{"batch", std::to_string(batch)},
                      {"inputs", std::to_string(2 + 4 * frequencies)},
                      {"width", std::to_string(width)},
                      {"hidden", std::to_string(hidden)},
                      {"outputs", std::to_string(Image::channels)},
                      {"activation", activation},
                      {"bias", has_bias ? "1" : "0"}},
                     dtype);
}

Case Recipe::optimizer_case(const Registry& registry, Index count, Index step) const {
    const double share =
        (1 + std::cos(std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps))) / 2;
    Parameters parameters{{"count", std::to_string(count)}, {"lr", fmt::to_string(learning_rate * share)}};
    if (optimizer == "adam") parameters.insert({{"step", std::to_string(step + 1)}, {"beta2", "0.99"}});
    return make_case(registry.operation(optimizer), std::move(parameters), DType::f32);
}

std::vector<float> Recipe::initial_weights(const Case& network_case) const {
    Random random(Noise(seed).stream("weights"));
    std::vector<float> weights;
    for (const Layer& layer : Network(network_case).layers) {
        // Glorot's range.
        const double range = std::sqrt(6 / static_cast<double>(layer.inputs + layer.outputs));
        for (Index at = 0; at < layer.inputs * layer.outputs; ++at)
            weights.push_back(static_cast<float>(random.uniform(-range, range)));
    }
    return weights;
}

Walk training_walk(const Recipe& recipe, const Image& image, Index step) {
    // Steps of the golden ratio down, and of the root of 2 across, leave no gaps and draw no lines.
    const Index pixels = image.width * image.height;
    Index stride = std::lround(static_cast<double>(image.height) / std::numbers::phi) * image.width +
                   std::lround(static_cast<double>(image.width) * (std::numbers::sqrt2 - 1));
    while (std::gcd(stride, pixels) != 1) ++stride;
    const Index start = Noise(recipe.seed).stream("walk").integer(0, 0, pixels - 1);
    return {(start + step * recipe.batch % pixels * stride) % pixels, stride};
}

}  // namespace nnbench::mlp
