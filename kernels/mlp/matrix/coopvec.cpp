#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "kernels/mlp/matrix/planners.hpp"
#include "kernels/mlp/matrix/sizes.hpp"

namespace nnbench::mlp {
namespace {

using Order = ConvertMatrix::Order;

// As in vectors.slang, coopvec_pad.slang and shaders.cmake.
constexpr Index threads = 128;
constexpr Index padding_threads = 256;
constexpr Index input_chunk = 32;
constexpr Index output_chunk = 16;
constexpr Index min_width = 32;
constexpr Index max_width = 128;
/// The outer products of a wider network need more than 48 KiB of shared memory.
constexpr Index max_training_width = 64;
/// Each matrix has code of its own, and a conversion step.
constexpr Index max_matrices = 24;

BufferRef advanced(const BufferRef& buffer, Index bytes) {
    return {buffer.name, buffer.offset + bytes};
}

/// One matrix of a product: a layer of the padded copy, or a chunk of its columns or rows.
struct Window {
    Index first = 0;
    Index rows = 0;
    Index columns = 0;
    Index stride = 0;
};

class PaddedNetwork {
public:
    explicit PaddedNetwork(const Network& network)
        : sizes{round_up(network.inputs, input_chunk),
                std::max(static_cast<Index>(std::bit_ceil(word(network.width))), min_width), network.hidden,
                round_up(network.outputs, output_chunk)} {}

    Sizes sizes;

    [[nodiscard]] Index matrices() const {
        return sizes.inputs / input_chunk + sizes.hidden - 1 + sizes.outputs / output_chunk;
    }
    [[nodiscard]] Index elements() const { return sizes.weight_count() + sizes.bias_count(); }
    /// Elements from one converted matrix to the next. Only the driver knows how much it adds, and the
    /// backend checks. NVIDIA's training layout takes nearly twice a matrix's size.
    [[nodiscard]] Index matrix_room() const {
        return 2 * std::max<Index>(sizes.width * sizes.width, 64L * 64);
    }

    /// A step for each matrix, from the padded `copy` to the driver's layout at `converted`.
    [[nodiscard]] std::vector<ConvertMatrix> conversions(const BufferRef& copy, const BufferRef& converted,
                                                         Order order) const {
        std::vector<ConvertMatrix> steps;
        for (const auto [first, rows, columns, stride] : windows()) {
            steps.push_back({.from = {advanced(copy, 2 * first), 2 * rows * stride, DType::f16,
                                      Order::row_major, 2 * stride},
                             .to = {advanced(converted, 2 * std::ssize(steps) * matrix_room()),
                                    2 * matrix_room(), DType::f16, order},
                             .rows = rows,
                             .columns = columns});
        }
        return steps;
    }

private:
    /// In the order of `matrixNumber` in vectors.slang.
    [[nodiscard]] std::vector<Window> windows() const {
        const Index width = sizes.width;
        std::vector<Window> list;
        for (Index input = 0; input < sizes.inputs; input += input_chunk)
            list.push_back({input, width, input_chunk, sizes.inputs});
        for (Index layer = 1; layer < sizes.hidden; ++layer)
            list.push_back({sizes.first_weight(layer), width, width, width});
        for (Index output = 0; output < sizes.outputs; output += output_chunk)
            list.push_back({sizes.first_weight(sizes.hidden) + output * width, output_chunk, width, width});
        return list;
    }
};

Launch padding_launch(const BufferRef& copy, const Network& network, const PaddedNetwork& padded) {
    std::vector<Argument> arguments{copy, BufferRef{"w"}, biases_from(network)};
    append_units(network, arguments);
    padded.sizes.append_to(arguments);
    return {.program = slang_program("kernels/mlp/matrix/coopvec_pad"),
            .arguments = std::move(arguments),
            .grid = {ceil_div(padded.elements(), padding_threads), 1, 1}};
}

/// Adds the steps that pad and convert the weights. Gives the arguments that make a `Converted`.
std::vector<Argument> add_conversion(const Network& network, const PaddedNetwork& padded, Plan& plan) {
    const BufferRef copy = reserve(plan, 2 * padded.elements());
    const BufferRef matrices = reserve(plan, 2 * padded.matrices() * padded.matrix_room());
    plan.steps.emplace_back(padding_launch(copy, network, padded));
    const Order order = network.is_training ? Order::training : Order::inference;
    for (const ConvertMatrix& step : padded.conversions(copy, matrices, order)) plan.steps.emplace_back(step);
    return {matrices, advanced(copy, 2 * padded.sizes.weight_count()), word(padded.matrix_room())};
}

/// Adds the steps that zero the sums. Gives the arguments that come before the `Converted`.
std::vector<Argument> start_training(const Case& problem, const Network& network, Plan& plan) {
    for (const TensorSpec& spec : problem.tensors) {
        if (spec.is_written()) plan.steps.emplace_back(Fill{{spec.name}, spec.bytes()});
    }
    return {BufferRef{"x"},
            BufferRef{"target"},
            network.batch,
            BufferRef{"dw"},
            BufferRef{network.has_bias ? "db" : "dw"},
            BufferRef{"loss"},
            static_cast<float>(network.loss_scale())};
}

}  // namespace

Planned plan_coopvec(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!device.has(feature::cooperative_vector)) return unsupported("the device has no cooperative vectors");
    if (network.is_training &&
        !(device.has(feature::cooperative_vector_training) && device.has(feature::atomic_add_f32)))
        return unsupported("the device cannot train on cooperative vectors");
    if (network.is_training && network.is_aligned) return unsupported("adds to no padded gradients");
    if (network.dtype != DType::f16) return unsupported("cooperative vectors take f16 factors");
    if (problem.bytes() > static_cast<double>(device.memory_bytes))
        return unsupported("does not fit the device");
    if (network.hidden == 0 || network.width > max_width)
        return unsupported(fmt::format("needs hidden layers of at most {} units", max_width));
    if (network.is_training && network.width > max_training_width)
        return unsupported(fmt::format("trains hidden layers of at most {} units", max_training_width));
    const PaddedNetwork padded(network);
    if (network.is_training && 4 * threads * (padded.sizes.width + 4) > device.shared_memory_bytes)
        return unsupported("its outer products do not fit shared memory");
    if (padded.matrices() > max_matrices)
        return unsupported("the network has too many layers, inputs or outputs");

    Plan plan{.promise = {.accumulate = Precision::f16, .deterministic = !network.is_training},
              .note = fmt::format("vectors of {}", padded.sizes.width)};
    const std::vector<Argument> converted = add_conversion(network, padded, plan);
    std::vector<Argument> arguments =
        network.is_training ? start_training(problem, network, plan)
                            : std::vector<Argument>{BufferRef{"x"}, BufferRef{"y"}, network.batch};
    arguments.insert(arguments.end(), converted.begin(), converted.end());
    const std::string stem = fmt::format("kernels/mlp/matrix/coopvec_{}.{}",
                                         network.is_training ? "train" : "infer", padded.sizes.width);
    plan.steps.emplace_back(Launch{.program = specialised_for(network, stem),
                                   .arguments = std::move(arguments),
                                   .grid = folded_grid(ceil_div(network.batch, threads), device)});
    return plan;
}

}  // namespace nnbench::mlp
