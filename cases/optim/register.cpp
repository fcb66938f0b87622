#include <algorithm>
#include <memory>

#include "cases/optim/data.hpp"
#include "cases/optim/shape_space.hpp"
#include "harness/core/registry.hpp"
#include "references/optim/reference.hpp"
#include "references/optim/settings.hpp"

namespace nnbench {
namespace optim {
namespace {

class Optimizer final : public Operation {
public:
    Optimizer(Rule rule, std::string_view name, int flops_each, std::initializer_list<Key> own_keys)
        : rule_(rule), name_(name), flops_each_(flops_each) {
        keys_.insert(keys_.end(), own_keys);
    }

    [[nodiscard]] std::string_view name() const override { return name_; }
    [[nodiscard]] std::span<const Key> keys() const override { return keys_; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &optim::shape_space(rule_); }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        const auto read = [&](const char* key, double minimum, double maximum) {
            problem.values[key] = reader.real(key, minimum, maximum);
        };
        const Index count = reader.integer("count");
        const auto add_tensor = [&](const char* tensor, Role role, DType dtype) {
            problem.tensors.push_back({tensor, role, dtype, {count}, {"element"}});
        };
        problem.values["count"] = static_cast<double>(count);
        problem.flops = static_cast<double>(count) * flops_each_;
        read("lr", 0, 10);
        read("decay", 0, 10);
        read("grad_scale", 1e-12, 1e6);
        add_tensor("w", Role::state, problem.dtype);
        add_tensor("g", Role::input, problem.dtype);
        if (rule_ == Rule::sgd) return;
        read("beta1", 0, max_beta);
        read("beta2", 0, max_beta);
        add_tensor("m", Role::state, DType::f32);
        if (rule_ == Rule::lion) return;
        read("eps", 1e-30, 1);
        problem.values["step"] = static_cast<double>(reader.integer("step", 1, max_step));
        add_tensor("v", Role::state, DType::f32);
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return optim::trials(problem, promise);
    }

    [[nodiscard]] std::optional<std::string> why_uncheckable(const Case& problem,
                                                             const Promise& promise) const override {
        return optim::why_uncheckable(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return optim::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return optim::reference(problem, inputs, noise);
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        Parameters parameters{{"count", std::to_string(random.edgy_size(random.pick<Index>({64, 20'000})))},
                              {"lr", random.pick({"1e-4", "1e-3", "0.01", "0.1"})},
                              {"decay", random.pick({"0", "0.01", "0.1"})},
                              {"grad_scale", random.pick({"1", "1", "0.0009765625", "0.3", "4"})}};
        if (rule_ == Rule::sgd) return parameters;
        parameters["beta1"] = random.pick({"0", "0.5", "0.9", "0.95"});
        parameters["beta2"] = random.pick({"0.9", "0.95", "0.99", "0.999"});
        if (rule_ == Rule::lion) return parameters;
        parameters["eps"] = random.pick({"1e-15", "1e-8", "1e-6", "1e-3"});
        parameters["step"] = random.pick({"1", "2", "10", "1000", "100000"});
        return parameters;
    }

    [[nodiscard]] std::optional<Parameters> next_step(const Case& problem) const override {
        Parameters parameters = problem.parameters;
        if (rule_ == Rule::adam)
            parameters["step"] = std::to_string(std::min(problem.size("step") + 1, max_step));
        return parameters;
    }

private:
    Rule rule_;
    std::string_view name_;
    int flops_each_;
    std::vector<Key> keys_{{"count", ""}, {"lr", "0.001"}, {"decay", "0"}, {"grad_scale", "1"}};
};

}  // namespace
}  // namespace optim

void register_cases_optim(Registry& registry) {
    using optim::Rule;
    const auto add = [&](Rule rule, std::string_view name, int flops_each, std::initializer_list<Key> keys) {
        registry.operations.push_back(std::make_shared<optim::Optimizer>(rule, name, flops_each, keys));
    };
    add(Rule::sgd, "sgd", 5, {});
    add(Rule::adam, "adam", 17, {{"beta1", "0.9"}, {"beta2", "0.999"}, {"eps", "1e-08"}, {"step", "1"}});
    add(Rule::lion, "lion", 12, {{"beta1", "0.9"}, {"beta2", "0.99"}});
}

}  // namespace nnbench
