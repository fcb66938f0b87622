#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <optional>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <unistd.h>

#include "apps/mlp/trainer.hpp"
#include "harness/backends/devices.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/io/arguments.hpp"
#include "harness/io/progress.hpp"

namespace nnbench {
namespace mlp {
namespace {

constexpr const char* description = "Train an MLP to map (u, v) to a texture, wholly on the device";
constexpr std::array<std::string_view, 3> optimizer_names{"sgd", "adam", "lion"};
constexpr std::array default_learning_rates{0.2, 0.01, 0.003};
constexpr std::array<std::string_view, 2> api_names{"vulkan", "hip"};

/// What has no value here depends on the device, the image or the optimizer.
struct Request {
    Recipe recipe;
    std::string source;
    std::string dtype = "f16";
    std::optional<Index> side, hidden, width, frequencies, batch, steps;
    std::optional<double> learning_rate, min_psnr;
    std::string device;
    std::string api;
    Filter filter;
    std::filesystem::path out = "nnbench-results";
};

void declare_options(CLI::App& app, Request& request) {
    const auto add_size = [&](const char* names, std::optional<Index>& value, Index low, Index high,
                              const char* help) {
        app.add_option(names, value, help)->check(plain_number())->check(CLI::Range(low, high));
    };
    app.add_option("source", request.source,
                   fmt::format("A PNG file, or one of {}", fmt::join(pattern_names, ", ")))
        ->required();
    add_size("--size", request.side, 1, Image::max_side, "A pattern's side in pixels");
    add_size("--layers", request.hidden, 0, 64, "Hidden layers");
    add_size("--width", request.width, 1, 4096, "Units in each hidden layer");
    app.add_option("--activation", request.recipe.activation, "identity, relu, leaky-relu, sigmoid or tanh")
        ->capture_default_str();
    app.add_option("--bias", request.recipe.has_bias, "1 or 0")->capture_default_str();
    add_size("--frequencies", request.frequencies, 0, 16, "Octaves of positional encoding; 0 for none");
    app.add_option("--dtype", request.dtype, "Of the network's weights and activations")
        ->type_name(dtype_choices())
        ->capture_default_str();
    app.add_option("--optimizer", request.recipe.optimizer, "sgd, adam or lion")->capture_default_str();
    app.add_option("--lr", request.learning_rate, "The first step's learning rate")->check(plain_number());
    add_size("--batch", request.batch, 1, Index{1} << 24, "Samples in each step");
    add_size("--steps", request.steps, 1, 1'000'000'000, "Steps of the optimizer");
    app.add_option("--seed", request.recipe.seed, "For the weights, the samples and the noise pattern")
        ->check(plain_number())
        ->capture_default_str();
    app.add_option("--min-psnr", request.min_psnr, "Exit 1 below this many dB")->check(plain_number());
    app.add_option("--device", request.device, "A number, part of a name, gpu or cpu");
    app.add_option("--api", request.api, "vulkan or hip; hip by default, where the device has it");
    app.add_option("--filter", request.filter.include, "Globs for the training kernel's name");
    app.add_option("--out", request.out, "A .png file, or a folder for fit.png")->capture_default_str();
    app.footer("Example: nnbench fit photo.png --width 128 --steps 5000 --out copy.png");
}

const Adapter& choose_adapter(const Machine& machine, const Request& request) {
    const auto devices = select_devices(machine, request.device);
    if (devices.size() != 1) throw RequestError("fit runs on one device");
    const Device& device = *devices.front();
    if (request.api.empty())
        return device.adapter(Api::hip) != nullptr ? *device.adapter(Api::hip) : device.adapters.front();
    const Adapter* adapter = device.adapter(static_cast<Api>(choose("api", request.api, api_names)));
    if (adapter == nullptr) throw RequestError(fmt::format("{} does not reach {}", request.api, device.name));
    return *adapter;
}

Image load_source(const Request& request, bool is_cpu) {
    if (const std::string name = lowercase(request.source); std::ranges::contains(pattern_names, name))
        return make_pattern(name, request.side.value_or(is_cpu ? 64 : 512), Noise(request.recipe.seed));
    if (!std::filesystem::exists(request.source)) {
        throw RequestError(fmt::format("'{}' is neither a file nor one of the patterns {}", request.source,
                                       fmt::join(pattern_names, ", ")));
    }
    return read_png(request.source);
}

Recipe complete_recipe(const Request& request, const Image& image, bool is_cpu) {
    Recipe recipe = request.recipe;
    const std::size_t optimizer = choose("optimizer", recipe.optimizer, optimizer_names);
    recipe.optimizer = optimizer_names[optimizer];
    recipe.learning_rate = request.learning_rate.value_or(default_learning_rates[optimizer]);
    recipe.dtype = parse_dtype(request.dtype);
    recipe.hidden = request.hidden.value_or(is_cpu ? 2 : 3);
    recipe.width = request.width.value_or(is_cpu ? 32 : 64);
    // Enough for the highest octave to have a period of about four pixels.
    recipe.frequencies = request.frequencies.value_or(
        std::bit_width(static_cast<std::uint64_t>(std::max(image.width, image.height) - 1)));
    recipe.batch = request.batch.value_or(is_cpu ? 1024 : 32768);
    recipe.steps = request.steps.value_or(is_cpu ? 500 : 1000);
    return recipe;
}

/// Gives the last loss, or the first that is not finite.
double train_with_progress(Trainer& trainer, const Recipe& recipe) {
    const Index round = std::min<Index>(ceil_div(recipe.steps, 10), 250);
    const auto start = std::chrono::steady_clock::now();
    double loss = 0;
    Index done = 0;
    while (done < recipe.steps && std::isfinite(loss)) {
        const Index end = std::min(done + round, recipe.steps);
        loss = trainer.train(done, end);
        done = end;
        show_progress(done, recipe.steps, fmt::format("loss {:.3e}", loss));
    }
    clear_progress();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    fmt::print("{} steps in {:.2f} s: {:.3g} samples a second, loss {:.3e}\n", done, seconds,
               static_cast<double>(done * recipe.batch) / seconds, loss);
    return loss;
}

int fit(const Request& request, const Registry& registry) {
    if (std::isnan(request.min_psnr.value_or(0))) throw RequestError("--min-psnr must be a number");
    const Machine machine = find_devices();
    const Adapter& adapter = choose_adapter(machine, request);
    const bool is_cpu = adapter.info.is_cpu;
    const Image image = load_source(request, is_cpu);
    const Recipe recipe = complete_recipe(request, image, is_cpu);
    const auto path =
        lowercase(request.out.extension().string()) == ".png" ? request.out : request.out / "fit.png";
    if (std::error_code missing; std::filesystem::equivalent(request.source, path, missing))
        throw RequestError(
            fmt::format("this would overwrite the source, {}; give another --out", request.source));
    // A place that cannot be written should not cost a whole training run.
    const std::filesystem::path trial = fmt::format("{}.{}", path.string(), getpid());
    write_file(trial, "");
    std::filesystem::remove(trial);

    const auto backend = adapter.open();
    Trainer trainer(registry, *backend, recipe, image, request.filter);
    fmt::print("Device: {}{}\n{}, on {}, with {} from a learning rate of {}\n", adapter.info.name,
               is_cpu ? ", a CPU" : "", recipe.network_case(registry, "mlp-train").specification(),
               trainer.training_kernel(), recipe.optimizer, recipe.learning_rate);
    std::fflush(stdout);
    if (!std::isfinite(train_with_progress(trainer, recipe))) {
        fmt::print(stderr, "nnbench: the training diverged; try a lower --lr\n");
        return 1;
    }
    const Image copy = trainer.reconstruct();
    write_png(path, copy);
    const double quality = psnr(image, copy);
    fmt::print("PSNR {:.2f} dB over {} x {} pixels\nThe reconstruction is in {}\n", quality, image.width,
               image.height, path.string());
    if (!request.min_psnr || quality >= *request.min_psnr) return 0;
    fmt::print(stderr, "nnbench: the PSNR is below {} dB\n", *request.min_psnr);
    return 1;
}

int run_fit(const std::vector<std::string>& arguments, const Registry& registry) {
    CLI::App app(description, "nnbench fit");
    Request request;
    declare_options(app, request);
    return parse_arguments(app, arguments) ? fit(request, registry) : 0;
}

}  // namespace
}  // namespace mlp

void register_apps_mlp(Registry& registry) {
    registry.commands.push_back({"fit", mlp::description, mlp::run_fit});
}

}  // namespace nnbench
