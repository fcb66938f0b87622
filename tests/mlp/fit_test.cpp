#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "apps/mlp/trainer.hpp"
#include "harness/backends/devices.hpp"
#include "harness/core/installation.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

void draw_batch(const mlp::Recipe& recipe, const mlp::Image& image, Index step, Tensors& inputs) {
    const mlp::Walk walk = mlp::training_walk(recipe, image, step);
    Index filled = 0;
    for (Index sample = 0; sample < recipe.batch; ++sample) {
        const Index pixel = (walk.first + sample * walk.stride) % std::ssize(image.pixels);
        for (Index channel = 0; channel < 3; ++channel)
            inputs.at("target").set(3 * sample + channel, image.pixels[pixel][channel] / 255.0);
        for (const auto& [at, size] :
             {std::pair{pixel % image.width, image.width}, {pixel / image.width, image.height}}) {
            const double position = (static_cast<double>(at) + 0.5) / static_cast<double>(size);
            inputs.at("x").set(filled++, 2 * position - 1);
            for (int octave = 0; octave < recipe.frequencies; ++octave) {
                inputs.at("x").set(filled++, std::sin(std::ldexp(std::numbers::pi * position, octave)));
                inputs.at("x").set(filled++, std::cos(std::ldexp(std::numbers::pi * position, octave)));
            }
        }
    }
}

/// Each step's loss, from the f64 references alone. Their results are stored in f32 between steps.
std::vector<double> reference_losses(mlp::Recipe recipe, const mlp::Image& image) {
    recipe.dtype = DType::f32;
    const Case network = recipe.network_case(registry(), "mlp-train");
    const std::vector<float> weights = recipe.initial_weights(network);
    const Index first_bias = std::ssize(weights);
    const Index count = first_bias + network.size("unit_count");
    Tensors inputs = allocate_inputs(network);
    Tensors state = allocate_inputs(recipe.optimizer_case(registry(), count, 0));
    for (auto& entry : state)
        entry.second.generate(
            [&](Index at) { return entry.first == "w" && at < first_bias ? weights[at] : 0; });
    std::vector<double> losses;
    for (Index step = 0; step < recipe.steps; ++step) {
        inputs.at("w").generate([&](Index at) { return state.at("w")[at]; });
        inputs.at("b").generate([&](Index at) { return state.at("w")[first_bias + at]; });
        draw_batch(recipe, image, step, inputs);
        const auto outputs = network.operation->reference(network, inputs, Noise(0)).outputs;
        losses.push_back(outputs[0].values[0]);
        state.at("g").generate([&](Index at) {
            return at < first_bias ? outputs[1].values[at] : outputs[2].values[at - first_bias];
        });
        const Case update = recipe.optimizer_case(registry(), count, step);
        for (const Expected& next : update.operation->reference(update, state, Noise(0)).outputs)
            state.at(next.tensor).generate([&](Index at) { return next.values[at]; });
    }
    return losses;
}

TEST_CASE("each optimizer converges on the device as the references do") {
    // Through Vulkan on the first device, and through HIP on a GPU or else on the emulator.
    setenv("NNBENCH_HIP_MODULE", (library_folder() / "nnbench-hip-emulator.so").c_str(), 1);
    const Api api = GENERATE(Api::vulkan, Api::hip);
    const Machine machine = find_devices();
    unsetenv("NNBENCH_HIP_MODULE");
    const auto device =
        std::ranges::find_if(machine.devices, [&](const Device& one) { return one.adapter(api) != nullptr; });
    REQUIRE(device != machine.devices.end());
    const auto backend = device->adapter(api)->open();
    const mlp::Image image = mlp::make_pattern("gradient", 12, Noise(0));
    for (const auto& [optimizer, rate] : {std::pair{"sgd", 0.2}, {"adam", 0.01}, {"lion", 0.003}}) {
        mlp::Recipe recipe{.hidden = 1,
                           .width = 16,
                           .activation = "tanh",
                           .frequencies = 1,
                           .optimizer = optimizer,
                           .learning_rate = rate,
                           .batch = 96,
                           .steps = 120};
        const std::vector<double> expected = reference_losses(recipe, image);
        CHECK(expected.back() < expected.front() / 20);
        for (const DType dtype : {DType::f16, DType::f32}) {
            recipe.dtype = dtype;
            mlp::Trainer trainer(registry(), *backend, recipe, image, {.include = {"*.layers"}});
            for (Index step = 0; step < recipe.steps; step += 20) {
                INFO(to_string(api) << ": " << optimizer << " in " << to_string(dtype) << " from step "
                                    << step);
                CHECK(std::abs(trainer.train(step, step + 20) / expected[step + 19] - 1) <
                      (dtype == DType::f16 ? 0.1 : 0.01));
            }
        }
    }
}

TEST_CASE("the batches visit every pixel once before any comes again") {
    const mlp::Image image{GENERATE(1, 6, 64), GENERATE(1, 35, 64)};
    const Index pixels = image.width * image.height;
    std::vector<int> visits(pixels);
    for (Index sample = 0; sample < pixels; ++sample) {
        const mlp::Walk walk = mlp::training_walk({.batch = 7}, image, sample / 7);
        ++visits[(walk.first + sample % 7 * walk.stride) % pixels];
    }
    CHECK(std::ranges::count(visits, 1) == pixels);
}

TEST_CASE("fit reaches 30 dB on the checkerboard with its defaults, and writes what it measured") {
    const Scratch folder;
    const Outcome outcome = run_nnbench(folder, {"fit", "checkerboard", "--min-psnr", "30"});
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK_THAT(outcome.out, ContainsSubstring("samples a second"));
    const mlp::Image copy = mlp::read_png(folder.path() / "nnbench-results/fit.png");
    CHECK(mlp::psnr(mlp::make_pattern("checkerboard", copy.width, Noise(1)), copy) >= 30);
}

TEST_CASE("fit takes a PNG, and its exit status tells a poor fit from a bad request") {
    const Scratch folder;
    mlp::Image image = mlp::make_pattern("noise", 15, Noise(1));
    image = {25, 9, image.pixels};
    mlp::write_png(folder.path() / "in.png", image);
    CHECK(mlp::read_png(folder.path() / "in.png").pixels == image.pixels);
    const auto fit = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"fit", "--filter", "*.layers", "--batch", "51", "--steps", "30"});
        return run_nnbench(folder, words);
    };
    CHECK(fit({"in.png", "--out", "out.png", "--min-psnr", "90", "--bias", "0"}).status == 1);
    CHECK(mlp::read_png(folder.path() / "out.png").width == 25);
    CHECK_THAT(fit({"in.png", "--optimizer", "sgd", "--lr", "10"}).err, ContainsSubstring("diverged"));

    folder.write("cut.png", folder.read("in.png").substr(0, 100));
    const auto [words, cause] = GENERATE(table<std::vector<std::string>, std::string>({
        {{"cut.png"}, "cannot read cut.png"},
        {{"chequers"}, "neither a file"},
        {{"in.png", "--out", "./in.png"}, "would overwrite the source"},
        {{"Circle", "--optimizer", "newton"}, "lion"},
        {{"circle", "--lr", "-1"}, "lr must be"},
        {{"circle", "--min-psnr", "nan"}, "must be a number"},
    }));
    const Outcome refused = fit(words);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.err, ContainsSubstring(cause));
}

}  // namespace
}  // namespace nnbench::test
