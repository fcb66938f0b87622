#include <memory>

#include <fmt/format.h>

#include "cases/mlp/aligned.hpp"
#include "cases/mlp/data.hpp"
#include "cases/mlp/shape_space.hpp"
#include "harness/core/registry.hpp"
#include "references/mlp/reference.hpp"
#include "references/mlp/storage.hpp"

namespace nnbench {
namespace mlp {
namespace {

constexpr Index max_hidden = 4096;
constexpr Index max_units = Index{1} << 30;
constexpr std::array<Key, 10> mlp_keys{{{"batch", ""},
                                        {"inputs", ""},
                                        {"width", ""},
                                        {"hidden", ""},
                                        {"outputs", ""},
                                        {"activation", "relu"},
                                        {"last", "identity"},
                                        {"bias", "1"},
                                        {"weights", "row"},
                                        {.name = "align", .default_value = "0", .is_opt_in = true}}};

std::vector<TensorSpec> tensors_of(const Network& network, const TensorDTypes& own_dtypes) {
    const DType dtype = network.dtype;
    // The padding is counted in bytes, so a tensor's length depends on its own dtype.
    const auto storage = [&](const char* tensor, DType usual) {
        return Storage(network, own_dtypes.contains(tensor) ? own_dtypes.at(tensor) : usual);
    };
    std::vector<TensorSpec> tensors{
        {"x", Role::input, dtype, {network.batch, network.inputs}, {"sample", "input"}},
        {"w", Role::input, dtype, {storage("w", dtype).weight_elements}, {"weight"}}};
    if (network.has_bias)
        tensors.push_back({"b", Role::input, dtype, {storage("b", dtype).bias_elements}, {"unit"}});
    tensors.push_back({network.is_training ? "target" : "y",
                       network.is_training ? Role::input : Role::output,
                       dtype,
                       {network.batch, network.outputs},
                       {"sample", "output"}});
    if (!network.is_training) return tensors;
    tensors.push_back({"loss", Role::output, DType::f32, {1}, {"element"}});
    tensors.push_back(
        {"dw", Role::output, DType::f32, {storage("dw", DType::f32).weight_elements}, {"weight"}});
    if (network.has_bias)
        tensors.push_back(
            {"db", Role::output, DType::f32, {storage("db", DType::f32).bias_elements}, {"unit"}});
    return tensors;
}

/// Through more hidden layers, the errors that are allowed add up to much of a gradient.
Index deepest_checkable(const Network& network, const NumberFormat& values) {
    // The function's own error repeats from layer to layer, even in f32.
    if (values.significand_bits >= format_of(DType::f32).significand_bits)
        return is_smooth(network.activation) ? 256 : max_hidden;
    const bool has_f16_steps = values.significand_bits >= format_of(DType::f16).significand_bits;
    if (!is_smooth(network.activation)) return has_f16_steps ? 128 : 32;
    if (network.activation == Activation::sigmoid && !network.has_bias) return has_f16_steps ? 32 : 6;
    return has_f16_steps ? 64 : 12;
}

class Perceptron final : public Operation {
public:
    explicit Perceptron(std::string_view name) : name_(name) {}

    [[nodiscard]] std::string_view name() const override { return name_; }
    [[nodiscard]] std::span<const Key> keys() const override { return mlp_keys; }

    [[nodiscard]] std::vector<std::string> optional_tensors() const override {
        if (name_ == "mlp-train") return {"b", "db"};
        return {"b"};
    }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        const auto set = [&](const char* key, auto value) {
            problem.values[key] = static_cast<double>(value);
        };
        set("batch", reader.integer("batch"));
        for (const char* key : {"inputs", "width", "outputs"}) set(key, reader.integer(key, 1, max_units));
        set("hidden", reader.integer("hidden", 0, max_hidden));
        for (const char* key : {"bias", "align"}) set(key, reader.integer(key, 0, 1));
        for (const char* key : {"activation", "last"}) set(key, reader.choice(key, activation_names));
        set("weights", reader.choice("weights", weight_orders));

        const Network network(problem);
        set("layers", network.layers.size());
        set("weight_count", network.weight_count);
        set("unit_count", network.unit_count);
        set("widest", network.widest);
        problem.tensors = tensors_of(network, problem.form.dtypes);
        const Index products = network.is_training
                                   ? 3 * network.weight_count - network.inputs * network.layers[0].outputs
                                   : network.weight_count;
        problem.flops = 2 * static_cast<double>(network.batch) * static_cast<double>(products);
        problem.is_matrix_work = true;
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return mlp::trials(problem, promise);
    }

    [[nodiscard]] std::optional<std::string> why_uncheckable(const Case& problem,
                                                             const Promise& promise) const override {
        const PromisedFormats formats = formats_of(promise, problem.dtype);
        const NumberFormat values = intersection(formats.factors, formats.intermediates);
        const Network network(problem);
        const Index deepest = deepest_checkable(network, values);
        if (network.hidden <= deepest) return std::nullopt;
        return fmt::format("roundings to {} bits cannot be checked through more than {} {} layers",
                           values.significand_bits, deepest, problem.parameters.at("activation"));
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        if (problem.size("align") == 0) return mlp::make_inputs(problem, trial, noise);
        return pad_inputs(problem, trial, mlp::make_inputs(without_padding(problem), trial, noise));
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return (problem.size("align") == 0 ? mlp::reference : padded_reference)(problem, inputs, noise);
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        const auto size = [&](std::initializer_list<Index> limits) {
            return std::to_string(random.edgy_size(random.pick(limits)));
        };
        return {{"batch", size({8, 300, 1500})},
                {"inputs", size({4, 40, 140})},
                {"width", random.chance(0.4) ? random.pick({"16", "32", "64", "128"}) : size({20, 70, 140})},
                {"hidden", random.pick({"0", "1", "1", "2", "2", "3", "4", "6"})},
                {"outputs", size({4, 20, 70})},
                {"activation", random.pick({"relu", "relu", "leaky-relu", "sigmoid", "tanh", "identity"})},
                {"last", random.pick({"identity", "identity", "relu", "leaky-relu", "sigmoid", "tanh"})},
                {"bias", random.pick({"1", "1", "0"})},
                {"weights", random.pick({"row", "column"})}};
    }

    [[nodiscard]] const ShapeSpace* shape_space() const override {
        return &mlp::shape_space(name_ == "mlp-train");
    }

private:
    std::string_view name_;
};

}  // namespace
}  // namespace mlp

void register_cases_mlp(Registry& registry) {
    for (const std::string_view name : {"mlp-infer", "mlp-train"})
        registry.operations.push_back(std::make_shared<mlp::Perceptron>(name));
}

}  // namespace nnbench
