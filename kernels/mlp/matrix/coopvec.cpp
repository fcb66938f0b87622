#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "kernels/mlp/matrix/planners.hpp"
#include "kernels/mlp/matrix/sizes.hpp"

namespace nnbench::mlp {
namespace {

using Order = ConvertMatrix::Order;

// As in vectors.slang, coopvec_padding.slang and shaders.cmake.
constexpr Index threads = 128;
constexpr Index padding_threads = 256;
constexpr Index input_chunk = 32;
constexpr Index output_chunk = 16;
constexpr Index min_width = 32;
constexpr Index max_width = 128;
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
    /// Elements from one converted matrix to the next. Only the driver knows how much it adds.
    [[nodiscard]] Index matrix_room() const { return 2 * std::max<Index>(sizes.width * sizes.width, 64L * 64); }

    /// A step for each matrix, from the padded `copy` to the driver's layout at `converted`.
    [[nodiscard]] std::vector<ConvertMatrix> conversions(const BufferRef& copy, const BufferRef& converted, DType dtype,
                                                         Order order) const {
        const Index bytes = size_of(dtype);
        std::vector<ConvertMatrix> steps;
        for (const auto [first, rows, columns, stride] : windows()) {
            steps.push_back(
                {.from = {advanced(copy, first * bytes), rows * stride * bytes, dtype, Order::row_major, stride * bytes},
                 .to = {advanced(converted, std::ssize(steps) * matrix_room() * bytes), matrix_room() * bytes, dtype,
                        order},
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

Launch padding_launch(const char* stem, std::vector<Argument> arguments, const Network& network,
                      const PaddedNetwork& padded, const DeviceInfo& device) {
    append_units(network, arguments);
    padded.sizes.append_to(arguments);
    return {.program = slang_program(stem),
            .arguments = std::move(arguments),
            .grid = folded_grid(ceil_div(padded.elements(), padding_threads), device)};
}

/// Adds the steps that pad and convert the weights. Gives the arguments that make a `Converted`.
std::vector<Argument> add_conversion(const Network& network, const PaddedNetwork& padded, const DeviceInfo& device,
                                     Plan& plan) {
    const BufferRef copy = reserve(plan, 2 * padded.elements());
    const BufferRef matrices = reserve(plan, 2 * padded.matrices() * padded.matrix_room());
    plan.steps.emplace_back(padding_launch("kernels/mlp/matrix/coopvec_pad",
                                           {copy, BufferRef{"w"}, biases_from(network)}, network, padded, device));
    const Order order = network.is_training ? Order::training : Order::inference;
    for (const ConvertMatrix& step : padded.conversions(copy, matrices, DType::f16, order)) plan.steps.emplace_back(step);
    return {matrices, advanced(copy, 2 * padded.sizes.weight_count()), word(padded.matrix_room())};
}

Launch network_launch(std::vector<Argument> arguments, const std::vector<Argument>& converted, const Network& network,
                      const PaddedNetwork& padded, const DeviceInfo& device) {
    arguments.insert(arguments.end(), converted.begin(), converted.end());
    return {.program = specialised_for(network, fmt::format("kernels/mlp/matrix/coopvec_{}.{}",
                                                            network.is_training ? "train" : "infer",
                                                            padded.sizes.width)),
            .arguments = std::move(arguments),
            .grid = folded_grid(ceil_div(network.batch, threads), device)};
}

void add_training(const Network& network, const PaddedNetwork& padded, const std::vector<Argument>& converted,
                  const DeviceInfo& device, Plan& plan) {
    // Four sums of squares follow the biases.
    const BufferRef copy = reserve(plan, 4 * (padded.elements() + 4));
    const BufferRef biases = advanced(copy, 4 * padded.sizes.weight_count());
    const BufferRef matrices = reserve(plan, 4 * padded.matrices() * padded.matrix_room());
    // Zero bytes are zeros in the driver's layouts too.
    plan.steps.emplace_back(Fill{biases, plan.workspace_bytes - biases.offset});
    plan.steps.emplace_back(network_launch({BufferRef{"x"}, BufferRef{"target"}, network.batch, matrices, biases},
                                           converted, network, padded, device));
    for (ConvertMatrix step : padded.conversions(copy, matrices, DType::f32, Order::training)) {
        std::swap(step.from, step.to);
        plan.steps.emplace_back(step);
    }
    plan.steps.emplace_back(padding_launch("kernels/mlp/matrix/coopvec_crop",
                                           {copy, BufferRef{"dw"}, BufferRef{network.has_bias ? "db" : "dw"},
                                            BufferRef{"loss"}, static_cast<float>(network.loss_scale())},
                                           network, padded, device));
}

}  // namespace

Planned plan_coopvec(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!device.has(feature::cooperative_vector)) return unsupported("the device has no cooperative vectors");
    if (network.is_training && !device.has(feature::cooperative_vector_training))
        return unsupported("the device cannot train on cooperative vectors");
    if (network.dtype != DType::f16) return unsupported("cooperative vectors take f16 factors");
    if (network.hidden == 0 || network.width > max_width)
        return unsupported(fmt::format("needs hidden layers of at most {} units", max_width));
    const PaddedNetwork padded(network);
    if (padded.matrices() > max_matrices) return unsupported("the network has too many layers, inputs or outputs");

    Plan plan{.promise = {.accumulate = Precision::f16, .deterministic = !network.is_training},
              .note = fmt::format("vectors of {}", padded.sizes.width)};
    const std::vector<Argument> converted = add_conversion(network, padded, device, plan);
    if (network.is_training) {
        add_training(network, padded, converted, device, plan);
    } else {
        plan.steps.emplace_back(
            network_launch({BufferRef{"x"}, BufferRef{"y"}, network.batch}, converted, network, padded, device));
    }
    return plan;
}

}  // namespace nnbench::mlp
