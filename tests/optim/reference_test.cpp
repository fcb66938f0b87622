#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/core/error.hpp"
#include "references/optim/settings.hpp"
#include "tests/harness/f16_promise.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

using optim::Rule;

enum class Style {
    plain,
    pytorch,  ///< Right too: it interpolates, scales w first, and corrects the root.
    eps_in_root,
    eps_before_correction,
    coupled_decay,
    late_decay,
    f16_square,
    sign_of_zero,
    stale_state,
};

/// The definition, in `Real` arithmetic from `Real` scalars.
template <typename Real>
Outputs simulate(const Case& problem, const Tensors& inputs, Style style) {
    const optim::Settings settings = optim::settings_of(problem);
    const Real lr = settings.lr;
    const Real beta1 = settings.beta1;
    const Real beta2 = settings.beta2;
    const Real eps = settings.eps;
    const Real correction1 = 1 - std::exp2(Real(settings.step) * std::log2(beta1));
    const Real correction2 = 1 - std::exp2(Real(settings.step) * std::log2(beta2));
    const auto blend = [&](Real state, Real fresh, Real beta) {
        return style == Style::pytorch ? state + (1 - beta) * (fresh - state)
                                       : beta * state + (1 - beta) * fresh;
    };
    Outputs outputs;
    for (Index i = 0; i < settings.count; ++i) {
        const Real w = inputs.at("w")[i];
        Real decay = settings.decay;
        Real g = Real(inputs.at("g")[i]) * Real(settings.grad_scale);
        if (style == Style::coupled_decay) g += std::exchange(decay, 0) * w;
        Real direction = g;
        if (settings.rule == Rule::adam) {
            const Real m = blend(inputs.at("m")[i], g, beta1);
            const Real square = style == Style::f16_square ? Real(round_to(DType::f16, g * g)) : g * g;
            const Real v = blend(inputs.at("v")[i], square, beta2);
            Real root = std::sqrt(v / correction2) + eps;
            if (style == Style::pytorch) root = std::sqrt(v) / std::sqrt(correction2) + eps;
            if (style == Style::eps_in_root) root = std::sqrt(v / correction2 + eps);
            if (style == Style::eps_before_correction) root = (std::sqrt(v) + eps) / std::sqrt(correction2);
            direction = m / correction1 / root;
            outputs["m"].push_back(m);
            outputs["v"].push_back(style == Style::stale_state ? inputs.at("v")[i] : v);
        } else if (settings.rule == Rule::lion) {
            const Real argument = blend(inputs.at("m")[i], g, beta1);
            direction = argument < 0 ? -1 : argument > 0 || style == Style::sign_of_zero ? 1 : 0;
            outputs["m"].push_back(blend(inputs.at("m")[i], g, style == Style::stale_state ? beta1 : beta2));
        }
        outputs["w"].push_back(style == Style::pytorch      ? w * (1 - lr * decay) - lr * direction
                               : style == Style::late_decay ? (w - lr * direction) * (1 - lr * decay)
                                                            : w - lr * (direction + decay * w));
    }
    return outputs;
}

double worst_ratio(const Case& problem, Style style) {
    return worst_error_ratio(problem, [&](const Tensors& in) { return simulate<float>(problem, in, style); });
}

TEST_CASE("the reference agrees with a plain loop") {
    const Case problem =
        parse_case(GENERATE("sgd count=2500 lr=0.1 decay=0.1 grad_scale=0.3",
                            "adam count=2500 lr=0.1 decay=0.1 grad_scale=0.3 step=3 dtype=f16",
                            "lion count=2500 lr=0.1 decay=0.1 grad_scale=0.3"));
    CHECK(largest_difference(problem, [&](const Tensors& inputs) {
              return simulate<double>(problem, inputs, Style::plain);
          }) < 1e-13);
}

TEST_CASE("right f32 kernels stay within the bounds on random cases") {
    const Operation& operation = registry().operation(GENERATE("sgd", "adam", "lion"));
    Random random{Noise(1)};
    for (int round = 0; round < 40; ++round) {
        const Case problem = make_case(operation, operation.random_parameters(random),
                                       random.pick({DType::f16, DType::bf16, DType::f32}));
        INFO(problem.specification());
        CHECK(worst_ratio(problem, Style::plain) < 1);
        CHECK(worst_ratio(problem, Style::pytorch) < 1);
    }
}

TEST_CASE("wrong kernels leave the bounds in every dtype") {
    const auto [specification, style] = GENERATE(table<std::string, Style>({
        {"adam count=1", Style::eps_in_root},
        {"adam count=1", Style::eps_before_correction},
        {"adam count=100 lr=0.1 decay=0.1", Style::coupled_decay},
        {"lion count=100 lr=0.1 decay=0.1", Style::coupled_decay},
        {"sgd count=100 lr=0.1 decay=0.1", Style::late_decay},
        {"adam count=100 lr=0.1 decay=0.1", Style::late_decay},
        {"adam count=1", Style::f16_square},
        {"lion count=1", Style::sign_of_zero},
        {"adam count=1", Style::stale_state},
        {"lion count=1", Style::stale_state},
    }));
    const Case problem = parse_case(specification + GENERATE(" dtype=f16", " dtype=bf16", " dtype=f32"));
    INFO(problem.specification() << ", style " << static_cast<int>(style));
    CHECK(worst_ratio(problem, style) > 2);
}

/// Adam with every result rounded to f16 and every subnormal flushed, eps too.
Outputs simulate_adam_in_f16(const Case& problem, const Tensors& inputs) {
    const auto half = [](double value) {
        return std::abs(value) < 0x1p-14 ? 0 : round_to(DType::f16, value);
    };
    const auto blend = [&](double state, double fresh, double beta) {
        return half(half(half(beta) * half(state)) + half(half(1 - beta) * fresh));
    };
    const optim::Settings settings = optim::settings_of(problem);
    Outputs outputs;
    for (Index i = 0; i < settings.count; ++i) {
        const double g = half(inputs.at("g")[i] * settings.grad_scale);
        const double m = blend(inputs.at("m")[i], g, settings.beta1);
        const double v = blend(inputs.at("v")[i], half(g * g), settings.beta2);
        const double root = half(std::sqrt(half(v / settings.correction(settings.beta2))));
        const double direction =
            half(half(m / settings.correction(settings.beta1)) / half(root + half(settings.eps)));
        outputs["m"].push_back(m);
        outputs["v"].push_back(v);
        outputs["w"].push_back(half(inputs.at("w")[i] - half(settings.lr * direction)));
    }
    return outputs;
}

TEST_CASE("f16 arithmetic carries the hard data of an f16 promise") {
    const std::string keys = GENERATE("", "eps=1e-4", "eps=1e-3 lr=0.1 step=1000", "eps=1 grad_scale=0.3",
                                      "eps=1e-3 beta1=0 beta2=0");
    const Case problem = parse_case("adam count=700 dtype=f16 " + keys);
    INFO(problem.specification());
    CHECK(keeps_f16_promise(problem, [&](const Tensors& in) { return simulate_adam_in_f16(problem, in); }));
}

TEST_CASE("an f16 promise excuses neither a misplaced eps nor a sign for zero") {
    const auto [specification, style] = GENERATE(table<std::string, Style>({
        {"adam count=7 lr=0.01 eps=1e-3", Style::eps_in_root},
        {"adam count=7 lr=0.01 eps=1e-3", Style::eps_before_correction},
        {"lion count=7 lr=0.01", Style::sign_of_zero},
    }));
    const Case problem = parse_case(specification + " dtype=f16");
    const auto keeps_promise = [&](Style tried) {
        return keeps_f16_promise(problem,
                                 [&](const Tensors& in) { return simulate<float>(problem, in, tried); });
    };
    INFO(problem.specification() << ", style " << static_cast<int>(style));
    CHECK(keeps_promise(Style::plain));
    CHECK_FALSE(keeps_promise(style));
}

TEST_CASE("an error of 5% in the default learning rate shows in f16") {
    const std::string operation = GENERATE("sgd", "adam", "lion");
    const Case wrong = parse_case(operation + " count=100 dtype=f16 lr=1.05e-3");
    CHECK(worst_error_ratio(parse_case(operation + " count=100 dtype=f16"), [&](const Tensors& inputs) {
              return simulate<float>(wrong, inputs, Style::plain);
          }) > 2);
}

TEST_CASE("an optimizer's tensors may each have a dtype of their own") {
    const std::string operation = GENERATE("sgd", "adam", "lion");
    std::string dtypes = GENERATE("dtype=f32 dtype.g=f16", "dtype=f16 dtype.w=f32", "dtype=f16 dtype.g=f32",
                                  "dtype=bf16 dtype.g=f16");
    const std::string state = GENERATE("", " dtype.m=bf16", " dtype.m=f16");
    if (operation != "sgd") dtypes += state;
    const Case problem = parse_case(operation + " count=200 lr=0.1 decay=0.1 " + dtypes);
    INFO(problem.specification());
    CHECK(worst_ratio(problem, Style::plain) < 1);
    CHECK(worst_ratio(problem, Style::pytorch) < 1);
    CHECK(worst_ratio(problem, Style::late_decay) > 1);
}

TEST_CASE("f32 weights are held to f32 beside f16 gradients") {
    const Case problem = parse_case("adam count=200 dtype=f16 dtype.w=f32");
    CHECK(worst_error_ratio(problem, [&](const Tensors& inputs) {
              Outputs outputs = simulate<float>(problem, inputs, Style::plain);
              for (double& w : outputs.at("w")) w = std::abs(w) < 1 ? round_to(DType::f16, w) : w;
              return outputs;
          }) > 2);
}

TEST_CASE("the scaled gradient may be rounded to bf16 only under a promise of bf16 intermediates") {
    const Case problem = parse_case(GENERATE("sgd count=200", "adam count=200"));
    const auto rounds_g = [&](Tensors inputs) {
        HostTensor& g = inputs.at("g");
        g.generate([&](Index at) { return round_to(DType::bf16, g[at]); });
        return simulate<float>(problem, inputs, Style::plain);
    };
    CHECK(keeps_promise(problem, {.intermediates = Precision::bf16}, rounds_g));
    CHECK_FALSE(keeps_promise(problem, {}, rounds_g));
}

TEST_CASE("f16 state cannot be checked on gradients that overflow it") {
    const auto is_checkable = [](const std::string& keys) {
        const Case problem = parse_case("adam count=1 " + keys);
        return !problem.operation->why_uncheckable(problem, {});
    };
    CHECK(is_checkable("dtype.v=f16"));
    CHECK(is_checkable("dtype.v=bf16 grad_scale=1e6"));
    CHECK_FALSE(is_checkable("dtype.v=f16 grad_scale=1e6"));
}

TEST_CASE("Lion has other right answers only at its kink") {
    const Case problem = parse_case("lion count=3 lr=0.5 beta1=0.5");
    Tensors inputs = allocate_inputs(problem);
    inputs.at("w").generate([](Index) { return 1; });
    inputs.at("g").generate([](Index index) { return index; });
    inputs.at("m").generate([](Index index) { return index == 0 ? 0 : -1; });
    const Expected w = problem.operation->reference(problem, inputs, Noise(0)).outputs.front();
    CHECK(w.values == HostArray<double>{1, 1, 0.5});
    REQUIRE(w.alternatives.size() == 2);
    CHECK((w.alternatives[0].position == 1 && w.alternatives[0].value == 1.5));
    CHECK((w.alternatives[1].position == 1 && w.alternatives[1].value == 0.5));
}

TEST_CASE("only Adam counts its steps") {
    const Case adam = parse_case("adam count=1 step=7");
    const Case lion = parse_case("lion count=1");
    CHECK(adam.operation->next_step(adam).value().at("step") == "8");
    CHECK(lion.operation->next_step(lion) == lion.parameters);
}

TEST_CASE("defaults are in canonical spelling") {
    CHECK(parse_case("adam count=8 lr=1e-3 eps=1E-8 beta2=.999 decay=0.0").id() == "adam/count8/f32");
}

TEST_CASE("bad optimizer settings are refused by name") {
    const auto [specification, cause] = GENERATE(table<std::string, std::string>({
        {"sgd count=0", "count must be at least 1"},
        {"sgd count=1 lr=-1", "lr must be"},
        {"sgd count=1 beta1=0.9", "no key 'beta1'"},
        {"adam count=1 beta2=1", "beta2 must be"},
        {"adam count=1 eps=0", "eps must be"},
        {"adam count=1 step=0", "step must be at least 1"},
    }));
    CHECK_THROWS_WITH(parse_case(specification), Catch::Matchers::ContainsSubstring(cause));
}

TEST_CASE("a negative v is refused") {
    const Case problem = parse_case("adam count=1");
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs) tensor.set(0, -1);
    CHECK_THROWS_AS(problem.operation->reference(problem, inputs, Noise(0)), RequestError);
}

}  // namespace
}  // namespace nnbench::test
