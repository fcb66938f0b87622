#include "apps/mlp/trainer.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"

namespace nnbench::mlp {
namespace {

constexpr Index glue_threads = 128;

void read_into(const BufferView& view, std::span<std::byte> bytes) {
    view.buffer->read(view.offset, bytes);
}

}  // namespace

Trainer::Trainer(const Registry& registry, Backend& backend, const Recipe& recipe, const Image& image,
                 const Filter& filter)
    : registry_(registry),
      backend_(backend),
      recipe_(recipe),
      image_(image),
      problem_(recipe.network_case(registry, "mlp-train")),
      first_bias_(round_up(problem_.size("weight_count"), 128)),
      parameter_count_(first_bias_ + problem_.size("unit_count")) {
    allocate();
    network_bindings_.at("texture").buffer->write(0, std::as_bytes(std::span(image.pixels)));
    optimizer_bindings_.at("w").buffer->write(
        0, std::as_bytes(std::span<const float>(recipe.initial_weights(problem_))));
    choose_kernels(filter);
}

BufferView Trainer::add_buffer(const std::string& name, Index bytes) {
    const DeviceInfo& device = backend_.info();
    if (bytes > std::min(device.max_buffer_bytes, device.memory_bytes / 8))
        throw RequestError(
            fmt::format("{} takes {} bytes, which is too much for {}", name, bytes, device.name));
    const Index whole_words = round_up(bytes, 4);
    const BufferView view{buffers_.emplace_back(backend_.allocate(whole_words)).get(), 0, bytes};
    view.buffer->write(0, std::vector<std::byte>(whole_words));
    return network_bindings_[name] = view;
}

void Trainer::allocate() {
    const auto share_parameters = [&](const char* weights, const char* biases, Index element_bytes) {
        const BufferView all = add_buffer(weights, parameter_count_ * element_bytes);
        network_bindings_[biases] = {all.buffer, first_bias_ * element_bytes,
                                     all.bytes - first_bias_ * element_bytes};
        return all;
    };
    add_buffer("texture", std::ssize(image_.pixels) * 4);
    for (const char* name : {"x", "target", "loss"}) add_buffer(name, problem_.tensor(name).bytes());
    add_buffer("y", problem_.tensor("target").bytes());
    share_parameters("w", "b", size_of(recipe_.dtype));
    optimizer_bindings_ = {{"w", add_buffer("parameters", 4 * parameter_count_)},
                           {"g", share_parameters("dw", "db", 4)},
                           {"m", add_buffer("m", 4 * parameter_count_)},
                           {"v", add_buffer("v", 4 * parameter_count_)}};
}

std::vector<std::pair<std::string, Plan>> Trainer::plans_for(const Case& problem,
                                                             const Filter& filter) const {
    std::vector<std::pair<std::string, Plan>> plans;
    std::string reasons;
    for (const Kernel* kernel : registry_.kernels_for(*problem.operation)) {
        if (kernel->is_peer || kernel->api != backend_.info().api ||
            !filter.selects(kernel->name, kernel->name))
            continue;
        Planned plan = plan_within_limits(*kernel, problem, backend_.info());
        if (!plan) {
            reasons += fmt::format("; {}: {}", kernel->name, plan.error());
        } else if (plan->promise.accumulate == Precision::f32) {
            plans.emplace_back(kernel->name, std::move(*plan));
        }
    }
    if (plans.empty()) {
        throw RequestError(fmt::format("no {} kernel with f32 sums is left for '{}'{}",
                                       to_string(backend_.info().api), problem.specification(), reasons));
    }
    return plans;
}

Trainer::Bound Trainer::bind(const std::pair<std::string, Plan>& named_plan, Bindings bindings) {
    const auto& [name, plan] = named_plan;
    Bound bound{name};
    if (plan.workspace_bytes > 0) {
        bound.workspace = backend_.allocate(plan.workspace_bytes);
        bindings[workspace_name] = {bound.workspace.get(), 0, plan.workspace_bytes};
    }
    bound.executable = backend_.prepare(plan.steps, bindings);
    return bound;
}

void Trainer::choose_kernels(const Filter& filter) {
    const auto candidates = plans_for(problem_, filter);
    const auto inference = plans_for(recipe_.network_case(registry_, "mlp-infer"), {}).front();
    const auto update = plans_for(recipe_.optimizer_case(registry_, parameter_count_, 0), {}).front();
    const std::vector<Step> start{narrowing(), sampling({})};
    std::vector<const Launch*> launches;
    const auto collect = [&](const std::vector<Step>& steps) {
        for (const Step& step : steps) {
            if (const auto* launch = std::get_if<Launch>(&step)) launches.push_back(launch);
        }
    };
    for (const auto& [name, plan] : candidates) collect(plan.steps);
    for (const auto* steps : {&inference.second.steps, &update.second.steps, &start}) collect(*steps);
    backend_.precompile(launches);

    inference_ = bind(inference, network_bindings_);
    narrow_ = backend_.prepare(std::span(start).first(1), network_bindings_);
    const auto prelude = backend_.prepare(start, network_bindings_);
    double quickest = std::numeric_limits<double>::infinity();
    for (const auto& candidate : candidates) {
        Bound bound = bind(candidate, network_bindings_);
        const double time = std::ranges::min(backend_.time(*prelude, *bound.executable, 3));
        if (time >= quickest) continue;
        quickest = time;
        std::swap(training_, bound);
    }
}

Launch Trainer::glue(const char* name, Index threads, std::vector<Argument> arguments) const {
    const DeviceInfo& device = backend_.info();
    return {.program = device.api == Api::vulkan
                           ? slang_program(fmt::format("apps/mlp/glue.{}", name), recipe_.dtype)
                           : hip_program("apps/mlp/glue.hip", name, recipe_.dtype),
            .arguments = std::move(arguments),
            .grid = folded_grid(ceil_div(threads, glue_threads), device),
            .workgroup = {glue_threads, 1, 1}};
}

Step Trainer::sampling(Walk walk) const {
    return glue("draw", recipe_.batch,
                {BufferRef{"texture"}, BufferRef{"x"}, BufferRef{"target"}, recipe_.batch, walk.first,
                 walk.stride, word(image_.width), word(image_.height), word(recipe_.frequencies)});
}

Step Trainer::narrowing() const {
    return glue("narrow", parameter_count_, {BufferRef{"parameters"}, BufferRef{"w"}, parameter_count_});
}

double Trainer::train(Index begin, Index end) {
    std::vector<Bound> own;
    std::vector<Executable*> sequence;
    const auto keep = [&](Bound bound) { return own.emplace_back(std::move(bound)).executable.get(); };
    for (Index step = begin; step < end; ++step) {
        const Plan draw{.steps = {sampling(training_walk(recipe_, image_, step))}};
        const auto update = plans_for(recipe_.optimizer_case(registry_, parameter_count_, step), {}).front();
        sequence.insert(sequence.end(),
                        {keep(bind({"draw", draw}, network_bindings_)), training_.executable.get(),
                         keep(bind(update, optimizer_bindings_)), narrow_.get()});
    }
    backend_.run(sequence);
    float loss = 0;
    read_into(network_bindings_.at("loss"), std::as_writable_bytes(std::span(&loss, 1)));
    return loss;
}

Image Trainer::reconstruct() {
    Image copy{image_.width, image_.height};
    HostTensor y(problem_.tensor("target"));
    while (copy.pixels.size() < image_.pixels.size()) {
        const auto draw =
            backend_.prepare(std::array{sampling({.first = std::ssize(copy.pixels)})}, network_bindings_);
        backend_.run(std::array{draw.get(), inference_.executable.get()});
        read_into(network_bindings_.at("y"), y.bytes());
        for (Index at = 0; at < y.elements() && copy.pixels.size() < image_.pixels.size();
             at += Image::channels)
            copy.pixels.push_back(to_pixel(y[at], y[at + 1], y[at + 2]));
    }
    return copy;
}

}  // namespace nnbench::mlp
