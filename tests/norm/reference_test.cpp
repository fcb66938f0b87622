#include <cmath>
#include <cstring>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "references/norm/shape.hpp"
#include "tests/harness/f16_promise.hpp"
#include "tests/support/judge.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

enum class Style {
    two_pass,
    welford,
    divided_terms,  ///< Right too: two passes that divide each term by the count.
    folded,         ///< Right too: u = x·scale + shift, and the sigmoid from tanh.
    raw_moments,
    unbiased,
    eps_outside_root,
    f16_statistics,
    overflowing_swish,
    skips_the_end,
};

template <typename Real>
std::pair<Real, Real> mean_and_variance(std::span<const Real> values, Style style) {
    if (style == Style::skips_the_end) values = values.first(values.size() - values.size() / 64);
    const auto count = static_cast<Real>(values.size());
    Real mean = 0;
    Real squares = 0;
    if (style == Style::welford) {
        Real seen = 0;
        for (const Real value : values) {
            const Real gap = value - mean;
            mean += gap / ++seen;
            squares += gap * (value - mean);
        }
        return {mean, squares / count};
    }
    if (style == Style::divided_terms) {
        for (const Real value : values) mean += value / count;
        for (const Real value : values) squares += (value - mean) * (value - mean) * (1 / count);
        return {mean, squares};
    }
    if (style == Style::raw_moments) {
        // Exact sums, rounded once: kinder to this formula than any f32 kernel.
        double sum = 0;
        double raw = 0;
        for (const double value : values) {
            sum += value;
            raw += value * value;
        }
        mean = static_cast<Real>(sum / count);
        return {mean, std::max<Real>(static_cast<Real>(raw / count) - mean * mean, 0)};
    }
    for (const Real value : values) mean += value;
    mean /= count;
    if (style == Style::f16_statistics) mean = static_cast<Real>(round_to(DType::f16, mean));
    for (const Real value : values) squares += (value - mean) * (value - mean);
    return {mean, squares / (style == Style::unbiased ? count - 1 : count)};
}

template <typename Real>
Real swish(Real u, Style style) {
    if (style == Style::folded) return u * (1 + std::tanh(u / 2)) / 2;
    if (style == Style::overflowing_swish) return u * std::exp(u) / (1 + std::exp(u));
    return u / (1 + std::exp(-u));
}

/// The definition with serial sums, a channel at a time in either layout.
template <typename Real>
Outputs simulate(const Case& problem, const Tensors& inputs, Style style) {
    const norm::Shape shape = norm::shape_of(problem);
    const Real eps = shape.eps;
    const HostTensor& x = inputs.at("x");
    const HostTensor& gamma = inputs.at("gamma");
    const HostTensor& beta = inputs.at("beta");
    Outputs outputs;
    std::vector<double>& y = outputs["y"] = std::vector<double>(shape.elements());
    for (Index group = 0; group < shape.total_groups(); ++group) {
        const auto for_each_element = [&](const auto& visit) {
            const Index start = group / shape.groups * shape.sample_size();
            for (Index member = 0; member < shape.group_size(); ++member) {
                const Index channel = group % shape.groups * shape.group_channels() + member / shape.spatial;
                const Index position = member % shape.spatial;
                visit(channel,
                      start + (problem.layout == Layout::first ? channel * shape.spatial + position
                                                               : position * shape.channels + channel));
            }
        };
        std::vector<Real> values;
        for_each_element([&](Index, Index at) { values.push_back(x[at]); });
        const auto [mean, variance] = mean_and_variance<Real>(values, style);
        const Real rstd =
            1 / (style == Style::eps_outside_root ? std::sqrt(variance) + eps : std::sqrt(variance + eps));
        outputs["mean"].push_back(mean);
        outputs["rstd"].push_back(rstd);
        for_each_element([&](Index channel, Index at) {
            const Real scale = Real(gamma[channel]) * rstd;
            const Real shift = beta[channel];
            const Real value = x[at];
            y[at] = swish(style == Style::folded ? value * scale + (shift - mean * scale)
                                                 : (value - mean) * scale + shift,
                          style);
        });
    }
    return outputs;
}

double worst_ratio(const Case& problem, Style style) {
    return worst_error_ratio(problem, [&](const Tensors& in) { return simulate<float>(problem, in, style); });
}

void check_right_kernels(const Case& problem) {
    for (const Style style : {Style::two_pass, Style::welford, Style::divided_terms, Style::folded}) {
        INFO(problem.specification() << ", style " << static_cast<int>(style));
        CHECK(worst_ratio(problem, style) < 1);
    }
}

TEST_CASE("the reference agrees with plain loops") {
    const Case problem = parse_case(GENERATE("layernorm-swish rows=3 cols=2500 eps=0.01",
                                             "groupnorm-swish n=2 c=30 size=3x5x9 groups=3 layout=first",
                                             "groupnorm-swish n=2 c=30 size=3x5x9 groups=3 dtype=f16",
                                             "groupnorm-swish n=3 c=6 size=1 groups=2 layout=first",
                                             "groupnorm-swish n=1 c=6 size=25000 groups=1"));
    CHECK(largest_difference(problem, [&](const Tensors& inputs) {
              return simulate<double>(problem, inputs, Style::two_pass);
          }) < 1e-12);
}

TEST_CASE("serial f32 kernels stay within the bounds on random cases") {
    const Operation& operation = registry().operation(GENERATE("layernorm-swish", "groupnorm-swish"));
    Random random{Noise(1)};
    for (int round = 0; round < 40; ++round) {
        const Parameters parameters = operation.random_parameters(random);
        const DType dtype = random.pick({DType::f16, DType::bf16, DType::f32});
        check_right_kernels(
            make_case(operation, parameters, dtype, random.pick({Layout::first, Layout::last})));
    }
}

TEST_CASE("serial f32 kernels stay within the bounds on long groups, where their rounding drifts") {
    check_right_kernels(parse_case(GENERATE(
        "layernorm-swish rows=20 cols=4096", "layernorm-swish rows=5 cols=32768 dtype=f16",
        "layernorm-swish rows=40 cols=1536 dtype=f16", "layernorm-swish rows=20 cols=12288 dtype=f16",
        "layernorm-swish rows=20 cols=3000", "layernorm-swish rows=14 cols=12288 dtype=bf16",
        "groupnorm-swish n=1 c=20 size=256x256 groups=5")));
}

TEST_CASE("serial f32 kernels stay within the bounds on repeated and on sorted values") {
    const Case problem = parse_case("layernorm-swish rows=3 cols=50000");
    Tensors own = problem.operation->make_inputs(problem, {"real", Trial::Kind::real}, Noise(1));
    own.at("x").generate([](Index index) {
        if (index < 50'000) return std::max(Noise(2).bell(index), 0.0);
        if (index < 100'000) return index % 2 == 0 ? 1.1 : -1.1;
        return 1e4 + 1e-4 * static_cast<double>(index);
    });
    const Style style = GENERATE(Style::two_pass, Style::welford, Style::divided_terms);
    CHECK(error_ratio(problem, own, simulate<float>(problem, own, style)) < 1);
}

TEST_CASE("wrong kernels leave the bounds") {
    const auto [specification, style] = GENERATE(table<std::string, Style>({
        {"layernorm-swish rows=1 cols=64", Style::raw_moments},
        {"layernorm-swish rows=40 cols=64 dtype=f16", Style::raw_moments},
        {"layernorm-swish rows=40 cols=100 dtype=bf16", Style::raw_moments},
        {"layernorm-swish rows=5 cols=1024 dtype=bf16", Style::unbiased},
        {"layernorm-swish rows=40 cols=1024", Style::raw_moments},
        {"layernorm-swish rows=40 cols=4096", Style::raw_moments},
        {"layernorm-swish rows=5 cols=1024 dtype=f16", Style::unbiased},
        {"layernorm-swish rows=5 cols=4096", Style::unbiased},
        {"layernorm-swish rows=5 cols=3072 dtype=f16", Style::unbiased},
        {"layernorm-swish rows=1 cols=64 dtype=f16", Style::eps_outside_root},
        {"layernorm-swish rows=5 cols=256 dtype=f16", Style::f16_statistics},
        {"layernorm-swish rows=1 cols=3", Style::overflowing_swish},
        {"groupnorm-swish n=1 c=4 size=256x256 groups=1 dtype=f16", Style::skips_the_end},
    }));
    INFO(specification << ", style " << static_cast<int>(style));
    CHECK(worst_ratio(parse_case(specification), style) > 2);
}

/// Two passes with every result rounded to f16 and every subnormal flushed, eps too.
Outputs simulate_in_f16(const Case& problem, const Tensors& inputs, bool divides_terms) {
    const auto half = [](double value) {
        return std::abs(value) < 0x1p-14 ? 0 : round_to(DType::f16, value);
    };
    const Index cols = problem.size("cols");
    const HostTensor& x = inputs.at("x");
    Outputs outputs;
    for (Index start = 0; start < x.elements(); start += cols) {
        const auto average = [&](const auto& term) {
            const auto count = static_cast<double>(cols);
            double sum = 0;
            for (Index i = 0; i < cols; ++i)
                sum = half(sum + half(term(x[start + i]) / (divides_terms ? count : 1)));
            return half(sum / (divides_terms ? 1 : count));
        };
        const double mean = average([](double value) { return value; });
        const double variance = average([&](double value) { return half(std::pow(half(value - mean), 2)); });
        const double rstd = half(1 / std::sqrt(half(variance + half(problem.value("eps")))));
        outputs["mean"].push_back(mean);
        outputs["rstd"].push_back(rstd);
        for (Index i = 0; i < cols; ++i) {
            const double normal = half(half(x[start + i] - mean) * rstd);
            const double u = half(half(normal * half(inputs.at("gamma")[i])) + half(inputs.at("beta")[i]));
            outputs["y"].push_back(u / half(1 + half(std::exp(-u))));
        }
    }
    return outputs;
}

TEST_CASE("f16 arithmetic carries the hard data of an f16 promise") {
    const std::string cols = GENERATE(" cols=17", " cols=132", " cols=300", " cols=1000", " cols=1024");
    const std::string eps = GENERATE(" eps=1e-12", " eps=1e-6", " eps=1e-4", " eps=0.01", " eps=100");
    const Case problem = parse_case("layernorm-swish rows=10 dtype=f16" + cols + eps);
    const bool divides_terms = GENERATE(false, true);
    INFO(problem.specification() << ", dividing terms: " << divides_terms);
    CHECK(keeps_f16_promise(problem,
                            [&](const Tensors& in) { return simulate_in_f16(problem, in, divides_terms); }));
}

TEST_CASE("an f16 promise excuses neither a wrong eps nor an overflowing swish") {
    const auto [keys, style] = GENERATE(table<std::string, Style>({
        {"cols=33", Style::overflowing_swish},
        {"cols=33 eps=0.01", Style::eps_outside_root},
    }));
    const Case problem = parse_case("layernorm-swish rows=5 dtype=f16 " + keys);
    CHECK_FALSE(
        keeps_f16_promise(problem, [&](const Tensors& in) { return simulate<float>(problem, in, style); }));
}

TEST_CASE("a normalisation's tensors may each have a dtype of their own") {
    const std::string dtypes =
        GENERATE("dtype=f16 dtype.y=f32", "dtype=f32 dtype.y=f16", "dtype=bf16 dtype.x=f16",
                 "dtype=f16 dtype.gamma=f16 dtype.beta=f16", "dtype=f32 dtype.gamma=bf16 dtype.beta=f16",
                 "dtype=bf16 dtype.mean=bf16 dtype.rstd=bf16");
    const Case problem = parse_case("layernorm-swish rows=9 cols=130 " + dtypes);
    check_right_kernels(problem);
    CHECK(worst_ratio(problem, Style::eps_outside_root) > 2);
}

TEST_CASE("the normalised values may be rounded to bf16 only under a promise of bf16 intermediates") {
    const Case problem = parse_case("layernorm-swish rows=9 cols=130 dtype=bf16 dtype.y=f32");
    const auto rounds_u = [&](const Tensors& inputs) {
        Outputs outputs = simulate<float>(problem, inputs, Style::two_pass);
        for (Index at = 0; double& y : outputs.at("y")) {
            const Index row = at / 130;
            const Index column = at++ % 130;
            const double x = inputs.at("x")[row * 130 + column];
            const double normal =
                round_to(DType::bf16, (x - outputs.at("mean")[row]) * outputs.at("rstd")[row]);
            y = swish(round_to(DType::bf16, normal * inputs.at("gamma")[column] + inputs.at("beta")[column]),
                      Style::two_pass);
        }
        return outputs;
    };
    CHECK(keeps_promise(problem, {.intermediates = Precision::bf16}, rounds_u));
    CHECK_FALSE(keeps_promise(problem, {}, rounds_u));
}

TEST_CASE("a sampled reference keeps each element with its own row") {
    const Case problem = parse_case("layernorm-swish rows=4194305 cols=64 dtype=f16");
    Tensors inputs = allocate_inputs(problem);
    // Each row alternates between 0 and twice its level, so its mean and its deviation are that level.
    const auto level = [](Index row) { return static_cast<double>(1 + row % 3); };
    HostTensor& x = inputs.at("x");
    constexpr Index period = 3 * 64;
    for (Index at = 0; at < period; ++at) x.set(at, at % 2 == 0 ? 0 : 2 * level(at / 64));
    const auto bytes = x.bytes();
    for (std::size_t done = 2 * period; done < bytes.size(); done *= 2)
        std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
    inputs.at("gamma").generate([](Index) { return 1; });
    inputs.at("beta").generate([](Index) { return 0; });

    const std::vector<Expected> outputs = problem.operation->reference(problem, inputs, Noise(1)).outputs;
    const auto count_wrong = [](const Expected& output, const auto& right) {
        Index wrong = 0;
        const double* value = output.values.data();
        for (const IndexRange& range : output.ranges) {
            for (Index at = range.begin; at < range.end; ++at) wrong += std::abs(*value++ - right(at)) > 1e-5;
        }
        return wrong;
    };
    CHECK(std::ssize(outputs[0].values) < x.elements() / 10);
    CHECK(outputs[0].ranges.back().end == x.elements());
    CHECK(outputs[1].ranges.back().end == problem.size("rows"));
    CHECK(count_wrong(outputs[0], [](Index at) { return at % 2 == 0 ? -0.268941 : 0.731059; }) == 0);
    CHECK(count_wrong(outputs[1], level) == 0);
}

TEST_CASE("tensors are shaped as they lie in memory") {
    const Case first = parse_case("groupnorm-swish n=2 c=6 size=4X5.0 groups=3 eps=1e-6 layout=first");
    CHECK(first.id() == "groupnorm-swish/n2-c6-size4x5-groups3/f32/first");
    CHECK(first.tensor("x").shape == std::vector<Index>{2, 6, 4, 5});
    CHECK(first.tensor("rstd").shape == std::vector<Index>{2, 3});
    CHECK(first.size("spatial") == 20);
    CHECK(parse_case("groupnorm-swish n=2 c=6 size=7 groups=3").tensor("y").shape ==
          std::vector<Index>{2, 7, 6});
}

TEST_CASE("bad normalisation shapes are refused with the cause") {
    const auto [specification, cause] = GENERATE(table<std::string, std::string>({
        {"groupnorm-swish n=1 c=10 size=4 groups=3", "groups (3) must divide c (10)"},
        {"groupnorm-swish n=1 c=2 size=1x2x3x4 groups=1", "one to three axes"},
        {"groupnorm-swish n=1 c=2 size=4x groups=1", "size must be a whole number"},
        {"groupnorm-swish n=1 c=2 size=4", "needs a value for 'groups'"},
        {"layernorm-swish rows=1e9 cols=1e9", "overflow"},
        {"layernorm-swish rows=1 cols=1 eps=0", "eps must be"},
    }));
    CHECK_THROWS_WITH(parse_case(specification), Catch::Matchers::ContainsSubstring(cause));
}

}  // namespace
}  // namespace nnbench::test
