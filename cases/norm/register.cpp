#include <array>
#include <memory>

#include <fmt/ranges.h>

#include "cases/norm/backward_data.hpp"
#include "cases/norm/data.hpp"
#include "cases/norm/shape_space.hpp"
#include "cases/row_classes.hpp"
#include "harness/core/error.hpp"
#include "harness/core/registry.hpp"
#include "references/norm/backward.hpp"
#include "references/norm/form.hpp"
#include "references/norm/reference.hpp"

namespace nnbench {
namespace norm {
namespace {

enum class Kind { group, layer, rms };
/// The forward pass `with_swish` has no choices, and holds gamma and beta in f32.
enum class Pass { with_swish, forward, backward };

constexpr std::array<std::string_view, 3> affine_names{"both", "scale", "none"};
constexpr std::array<std::string_view, 2> activation_names{"identity", "swish"};

/// A tensor's sizes and the words for them.
struct Axes {
    std::vector<Index> sizes;
    std::vector<std::string> names;
};

struct TensorAxes {
    Axes data;
    Axes affine;
    Axes statistics;
};

Index read_size(Case& problem, const char* key) {
    const Index size = ParameterReader(problem.parameters).integer(key);
    problem.values[key] = static_cast<double>(size);
    return size;
}

Axes read_spatial_axes(Parameters& parameters) {
    static constexpr std::array names{"depth", "row", "column"};
    ParameterReader reader(parameters);
    const std::vector<std::string> parts = reader.axes("size");
    if (parts.size() > names.size())
        throw RequestError(fmt::format("size must have one to three axes, not '{}'", parameters["size"]));
    Axes axes{.names = {names.end() - parts.size(), names.end()}};
    for (const std::string& part : parts) axes.sizes.push_back(parse_integer("size", part));
    reader.rewrite("size", fmt::to_string(fmt::join(axes.sizes, "x")));
    return axes;
}

TensorAxes read_layer_axes(Case& problem) {
    const Index rows = read_size(problem, "rows");
    const Index cols = read_size(problem, "cols");
    return {{{rows, cols}, {"row", "column"}}, {{cols}, {"column"}}, {{rows}, {"row"}}};
}

TensorAxes read_group_axes(Case& problem) {
    const Index samples = read_size(problem, "n");
    const Index channels = read_size(problem, "c");
    const Index groups = read_size(problem, "groups");
    if (channels % groups != 0)
        throw RequestError(fmt::format("groups ({}) must divide c ({})", groups, channels));

    Axes data = read_spatial_axes(problem.parameters);
    problem.values["spatial"] = static_cast<double>(checked_product(data.sizes));
    const auto insert = [&](Index place, Index size, const char* axis) {
        data.sizes.insert(data.sizes.begin() + place, size);
        data.names.insert(data.names.begin() + place, axis);
    };
    insert(problem.layout == Layout::first ? 0 : std::ssize(data.sizes), channels, "channel");
    insert(0, samples, "sample");
    return {data, {{channels}, {"channel"}}, {{samples, groups}, {"sample", "group"}}};
}

Parameters random_groups(Random& random) {
    const auto groups = random.pick<Index>({1, 2, 3, 4, 8, 32});
    const Index group_channels = random.chance(0.4) ? random.pick<Index>({3, 10, 30}) : random.edgy_size(40);
    std::vector<Index> size(random.integer(1, 3));
    const Index longest = size.size() == 1 ? 400 : size.size() == 2 ? 20 : 7;
    for (Index& length : size) length = random.edgy_size(longest);
    return {{"n", std::to_string(random.edgy_size(groups > 4 ? 2 : 5))},
            {"c", std::to_string(groups * group_channels)},
            {"size", fmt::to_string(fmt::join(size, "x"))},
            {"groups", std::to_string(groups)}};
}

std::vector<TensorSpec> tensors_of(const Form& form, const TensorAxes& axes, DType dtype,
                                   DType affine_dtype) {
    std::vector<TensorSpec> tensors;
    const auto add = [&](bool is_present, const char* name, Role role, DType own_dtype, const Axes& own) {
        if (is_present) tensors.push_back({name, role, own_dtype, own.sizes, own.names});
    };
    add(form.is_backward, "dy", Role::input, dtype, axes.data);
    add(true, "x", Role::input, dtype, axes.data);
    add(form.has_gamma, "gamma", Role::input, affine_dtype, axes.affine);
    add(form.reads_beta(), "beta", Role::input, affine_dtype, axes.affine);
    add(!form.is_backward, "y", Role::output, dtype, axes.data);
    const auto add_statistic = [&](const char* name) {
        add(true, name, form.is_backward ? Role::input : Role::output, DType::f32, axes.statistics);
        tensors.back().is_optional = !form.is_backward;
    };
    if (form.is_centred) add_statistic("mean");
    add_statistic("rstd");
    add(form.is_backward, "dx", Role::output, dtype, axes.data);
    add(form.is_backward && form.has_gamma, "dgamma", Role::output, DType::f32, axes.affine);
    add(form.is_backward && form.has_beta, "dbeta", Role::output, DType::f32, axes.affine);
    return tensors;
}

/// docs/normalisation.md counts them.
int flops_each(const Form& form) {
    if (form.is_backward)
        return 6 + (form.is_centred ? 3 : 0) + (form.has_gamma ? 3 : 0) + (form.has_beta ? 1 : 0) +
               (form.has_swish ? 10 : 0);
    return 3 + (form.is_centred ? 3 : 0) + (form.has_gamma ? 1 : 0) + (form.has_beta ? 1 : 0) +
           (form.has_swish ? 4 : 0);
}

class Normalisation final : public Operation {
public:
    Normalisation(std::string_view name, Kind kind, Pass pass) : name_(name), kind_(kind), pass_(pass) {
        if (pass != Pass::with_swish)
            choices_.push_back(
                {"affine",
                 std::span<const std::string_view>(affine_names).subspan(kind == Kind::rms ? 1 : 0)});
        if (pass == Pass::backward) choices_.push_back({"activation", activation_names});
        keys_ = kind == Kind::group ? std::vector<Key>{{"n", ""}, {"c", ""}, {"size", ""}, {"groups", ""}}
                                    : std::vector<Key>{{"rows", ""}, {"cols", ""}};
        keys_.push_back({"eps", "1e-06"});
        for (const Choice& choice : choices_) keys_.push_back({choice.key, choice.names.front()});
        space_ = kind == Kind::group ? group_space(choices_) : layer_space(choices_);
    }

    [[nodiscard]] std::string_view name() const override { return name_; }
    [[nodiscard]] std::span<const Key> keys() const override { return keys_; }
    [[nodiscard]] bool has_layouts() const override { return kind_ == Kind::group; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &space_; }

    [[nodiscard]] std::vector<std::string> optional_tensors() const override {
        if (pass_ == Pass::with_swish) return {};
        std::vector<std::string> names{"gamma"};
        if (kind_ != Kind::rms) names.emplace_back("beta");
        if (pass_ == Pass::backward) names.emplace_back("dgamma");
        if (pass_ == Pass::backward && kind_ != Kind::rms) names.emplace_back("dbeta");
        return names;
    }

    void describe(Case& problem) const override {
        const TensorAxes axes = kind_ == Kind::group ? read_group_axes(problem) : read_layer_axes(problem);
        ParameterReader reader(problem.parameters);
        problem.values["eps"] = reader.real("eps", 1e-16, 1e3);
        for (const auto& [key, names] : choices_)
            problem.values[std::string(key)] = static_cast<double>(reader.choice(key, names));
        const auto is_chosen = [&](const char* key, const char* word) {
            const auto found = problem.parameters.find(key);
            return found != problem.parameters.end() && found->second == word;
        };
        const Form form{.is_backward = pass_ == Pass::backward,
                        .is_centred = kind_ != Kind::rms,
                        .has_gamma = !is_chosen("affine", "none"),
                        .has_beta = pass_ == Pass::with_swish || is_chosen("affine", "both"),
                        .has_swish = pass_ == Pass::with_swish || is_chosen("activation", "swish")};
        problem.values.insert(
            {{"has_gamma", form.has_gamma}, {"has_beta", form.has_beta}, {"has_swish", form.has_swish}});
        problem.flops = flops_each(form) * static_cast<double>(checked_product(axes.data.sizes));
        problem.tensors =
            tensors_of(form, axes, problem.dtype, pass_ == Pass::with_swish ? DType::f32 : problem.dtype);
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return pass_ == Pass::backward ? backward_trials(problem, promise) : norm::trials(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return pass_ == Pass::backward ? make_backward_inputs(problem, trial, noise)
                                       : norm::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return pass_ == Pass::backward ? backward_reference(problem, inputs, noise)
                                       : norm::reference(problem, inputs, noise);
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        Parameters parameters = kind_ == Kind::group ? random_groups(random) : random_rows(random);
        parameters["eps"] = random.pick({"1e-6", "1e-6", "1e-5", "1e-12", "0.01"});
        for (const auto& [key, names] : choices_)
            parameters.emplace(key, names[random.integer(0, std::ssize(names) - 1)]);
        return parameters;
    }

private:
    std::string_view name_;
    Kind kind_;
    Pass pass_;
    std::vector<Choice> choices_;
    std::vector<Key> keys_;
    ShapeSpace space_;
};

}  // namespace
}  // namespace norm

void register_cases_norm(Registry& registry) {
    using enum norm::Kind;
    using enum norm::Pass;
    const auto add = [&](std::string_view name, norm::Kind kind, norm::Pass pass) {
        registry.operations.push_back(std::make_shared<norm::Normalisation>(name, kind, pass));
    };
    add("groupnorm-swish", group, with_swish);
    add("layernorm-swish", layer, with_swish);
    add("groupnorm", group, forward);
    add("layernorm", layer, forward);
    add("rmsnorm", rms, forward);
    add("groupnorm-backward", group, backward);
    add("layernorm-backward", layer, backward);
    add("rmsnorm-backward", rms, backward);
}

}  // namespace nnbench
