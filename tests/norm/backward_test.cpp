#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "faults/norm/backward/faulty.hpp"
#include "references/norm/form.hpp"
#include "references/norm/optional_input.hpp"
#include "references/norm/shape.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench::test {
namespace {

struct BackwardKernel {
    /// As PyTorch's group norm does: sums of d·x, the mean taken away last, and dx = a·g + b·x + c.
    bool centres_last = false;
    IndexRange lost_rows;    ///< From the sums of every channel.
    IndexRange lost_places;  ///< From the sums of every group.

    /// With serial sums in f32.
    [[nodiscard]] Outputs run(const Case& problem, const Tensors& inputs) const {
        const norm::Shape shape = norm::shape_of(problem);
        const norm::Form form = norm::form_of(problem);
        const norm::OptionalInput gammas(inputs, "gamma", 1), betas(inputs, "beta", 0),
            means(inputs, "mean", 0);
        const HostTensor &xs = inputs.at("x"), &dys = inputs.at("dy"), &rstds = inputs.at("rstd");
        const auto for_each_element = [&](const auto& visit) {
            norm::Cursor at(shape, 0);
            for (Index index = 0; index < shape.elements(); ++index, at.advance()) {
                const float x = xs[index], mean = means[at.group()], rstd = rstds[at.group()];
                const float gamma = gammas[at.channel()];
                const float u = (x - mean) * rstd * gamma + float(betas[at.channel()]);
                const float gate = 1 / (1 + std::exp(-u));
                const float d = float(dys[index]) * (form.has_swish ? gate * (1 + u * (1 - gate)) : 1);
                visit(at, x, mean, rstd, d, d * gamma);
            }
        };
        const auto is_in = [](IndexRange range, Index at) { return at >= range.begin && at < range.end; };
        std::vector<float> plain(shape.total_groups()), weighted(plain), dgamma(shape.channels),
            dbeta(dgamma);
        for_each_element([&](const norm::Cursor& at, float x, float mean, float rstd, float d, float g) {
            if (!is_in(lost_places, at.place())) {
                plain[at.group()] += g;
                weighted[at.group()] += g * (centres_last ? x : (x - mean) * rstd);
            }
            if (is_in(lost_rows, at.row())) return;
            dgamma[at.channel()] += centres_last ? (d * x - d * mean) * rstd : d * ((x - mean) * rstd);
            dbeta[at.channel()] += d;
        });
        std::vector<double> dx;
        const auto size = static_cast<float>(shape.group_size());
        for_each_element([&](const norm::Cursor& at, float x, float mean, float rstd, float, float g) {
            const float centre = form.is_centred ? plain[at.group()] / size : 0;
            const float slope = (mean * plain[at.group()] - weighted[at.group()]) * rstd * rstd * rstd / size;
            dx.push_back(centres_last
                             ? rstd * g + slope * x + (-slope * mean - centre * rstd)
                             : rstd * (g - centre - (x - mean) * rstd * weighted[at.group()] / size));
        });
        Outputs outputs{{"dx", dx}};
        if (form.has_gamma) outputs["dgamma"] = {dgamma.begin(), dgamma.end()};
        if (form.has_beta) outputs["dbeta"] = {dbeta.begin(), dbeta.end()};
        return outputs;
    }
};

TEST_CASE("the gradients agree with finite differences of the forward reference") {
    const auto [forward_keys, backward_keys] = GENERATE(table<std::string, std::string>({
        {"layernorm rows=3 cols=5", "layernorm-backward rows=3 cols=5"},
        {"layernorm-swish rows=3 cols=5", "layernorm-backward rows=3 cols=5 activation=swish"},
        {"rmsnorm rows=3 cols=5", "rmsnorm-backward rows=3 cols=5"},
        {"rmsnorm rows=3 cols=5 affine=none", "rmsnorm-backward rows=3 cols=5 affine=none"},
        {"groupnorm n=2 c=4 size=3 groups=2 layout=first",
         "groupnorm-backward n=2 c=4 size=3 groups=2 layout=first"},
        {"groupnorm-swish n=2 c=4 size=3 groups=2",
         "groupnorm-backward n=2 c=4 size=3 groups=2 activation=swish"},
    }));
    const Case forward = parse_case(forward_keys + " eps=0.1");
    const Case backward = parse_case(backward_keys + " eps=0.1");
    Tensors primal = forward.operation->make_inputs(forward, {"real"}, Noise(1));
    Tensors inputs = backward.operation->make_inputs(backward, {"real"}, Noise(2));
    const auto forward_outputs = [&] {
        return forward.operation->reference(forward, primal, Noise(1)).outputs;
    };
    for (const auto& [name, tensor] : primal) {
        if (inputs.contains(name)) inputs.at(name).generate([&](Index at) { return tensor[at]; });
    }
    for (const Expected& saved : forward_outputs()) {
        if (saved.tensor != "y") inputs.at(saved.tensor).generate([&](Index at) { return saved.values[at]; });
    }

    for (const Expected& gradient : backward.operation->reference(backward, inputs, Noise(1)).outputs) {
        HostTensor& varied = primal.at(gradient.tensor.substr(1));
        for (Index at = 0; at < varied.elements(); ++at) {
            const double original = varied[at];
            const auto loss_at = [&](double value) {
                varied.set(at, value);
                const std::vector<Expected> outputs = forward_outputs();
                double loss = 0;
                for (Index i = 0; const double y : outputs.front().values) loss += y * inputs.at("dy")[i++];
                return std::pair(varied[at], loss);
            };
            const auto [high, high_loss] = loss_at(original + 1e-4);
            const auto [low, low_loss] = loss_at(original - 1e-4);
            varied.set(at, original);
            INFO(backward_keys << ", " << gradient.tensor << "[" << at << "]");
            CHECK(std::abs((high_loss - low_loss) / (high - low) - gradient.values[at]) < 1e-5);
        }
    }
}

TEST_CASE("serial f32 backward passes stay within the bounds") {
    const Operation& operation =
        registry().operation(GENERATE("layernorm-backward", "rmsnorm-backward", "groupnorm-backward"));
    Random random{Noise(1)};
    for (int round = 0; round < 12; ++round) {
        const Parameters parameters = operation.random_parameters(random);
        const DType dtype = random.pick({DType::f16, DType::bf16, DType::f32, DType::f32});
        const Case problem =
            make_case(operation, parameters, dtype, random.pick({Layout::first, Layout::last}));
        const BackwardKernel kernel{.centres_last = round % 2 == 1};
        INFO(problem.specification() << ", round " << round);
        CHECK(worst_error_ratio(problem, [&](const Tensors& in) { return kernel.run(problem, in); }) < 1);
    }
}

/// The tensors that the kernel gets wrong in some trial.
std::set<std::string> wrong_tensors(const Case& problem, const std::string& trials,
                                    const BackwardKernel& kernel) {
    std::set<std::string> wrong;
    for (const Trial& trial : trials_named(problem, {}, trials)) {
        const TrialJudge judge(problem, {}, trial);
        for (const Part& part : judge.wrong_parts(kernel.run(problem, judge.inputs())))
            wrong.insert(part.first);
    }
    return wrong;
}

TEST_CASE("one lost tile of dgamma's long sum shows") {
    const auto [keys, tile] = GENERATE(table<std::string, Index>({
        {"layernorm-backward rows=70001 cols=1 dtype=bf16", 16},
        {"layernorm-backward rows=10001 cols=8 activation=swish dtype=f16", 1},
        {"groupnorm-backward n=3 c=2 size=12001 groups=1 activation=swish layout=first", 16},
    }));
    const Case problem = parse_case(keys);
    const Index rows = problem.tensor("x").elements() / problem.tensor("gamma").elements();
    INFO(keys);
    CHECK(wrong_tensors(problem, "sparse channels", {}).empty());
    for (const Index first : {Index{0}, rows / 3, rows - tile}) {
        CHECK(wrong_tensors(problem, "sparse channels", {.lost_rows = {first, first + tile}}) ==
              std::set<std::string>{"dbeta", "dgamma"});
    }
}

TEST_CASE("one lost tile of a long group's sums shows in dx") {
    const Case problem = parse_case(GENERATE("rmsnorm-backward rows=1 cols=20001 activation=swish dtype=bf16",
                                             "groupnorm-backward n=1 c=2 size=20001 groups=1 dtype=f16"));
    const Index size = norm::shape_of(problem).group_size();
    INFO(problem.specification());
    CHECK(wrong_tensors(problem, "sparse groups", {}).empty());
    for (const Index first : {Index{0}, size / 3, size - 16})
        CHECK(wrong_tensors(problem, "sparse groups", {.lost_places = {first, first + 16}}).contains("dx"));
}

TEST_CASE("the keys decide which tensors a normalisation has") {
    const auto [keys, expected] = GENERATE(table<std::string, std::string>({
        {"layernorm-swish", "x gamma beta y mean? rstd? "},
        {"layernorm affine=scale", "x gamma y mean? rstd? "},
        {"rmsnorm affine=none", "x y rstd? "},
        {"layernorm-backward", "dy x gamma mean rstd dx dgamma dbeta "},
        {"layernorm-backward activation=swish", "dy x gamma beta mean rstd dx dgamma dbeta "},
        {"rmsnorm-backward activation=swish", "dy x gamma rstd dx dgamma "},
    }));
    std::string names;
    for (const TensorSpec& tensor : parse_case(keys + " rows=2 cols=3").tensors)
        names += tensor.name + (tensor.is_optional ? "? " : " ");
    CHECK(names == expected);
    CHECK_THROWS(parse_case("rmsnorm rows=2 cols=3 affine=both"));
}

TEST_CASE("the faulty backward pass is right when no fault is planted") {
    const Kernel control{.name = "fault.none", .plan = std::bind_front(norm::plan_faulty_backward, 0)};
    const Case problem =
        parse_case(GENERATE("rmsnorm-backward rows=35 cols=67 dtype=f16",
                            "groupnorm-backward n=2 c=9 size=5x5 groups=3 activation=swish"));
    CHECK(verdict_of(control, problem) == Verdict::pass);
}

}  // namespace
}  // namespace nnbench::test
