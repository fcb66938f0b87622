#include <array>
#include <memory>

#include <fmt/ranges.h>

#include "cases/norm/data.hpp"
#include "cases/norm/shape_space.hpp"
#include "harness/core/error.hpp"
#include "harness/core/registry.hpp"
#include "references/norm/reference.hpp"

namespace nnbench {
namespace norm {
namespace {

/// A tensor's sizes and the words for them.
struct Axes {
    std::vector<Index> sizes;
    std::vector<std::string> names;
};

/// What the two operations share.
class Normalisation : public Operation {
public:
    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const final {
        return norm::trials(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const final {
        return norm::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs, Noise noise) const final {
        return norm::reference(problem, inputs, noise);
    }

protected:
    static constexpr Key eps_key{"eps", "1e-06"};

    static Index read_size(Case& problem, const char* key) {
        const Index size = ParameterReader(problem.parameters).integer(key);
        problem.values[key] = static_cast<double>(size);
        return size;
    }

    static void complete(Case& problem, const Axes& data, const Axes& affine, const Axes& statistics) {
        // One for the mean, three for the variance, four for u, and four for the swish.
        constexpr double flops_each = 12;
        problem.values["eps"] = ParameterReader(problem.parameters).real("eps", 1e-16, 1e3);
        problem.flops = flops_each * static_cast<double>(checked_product(data.sizes));
        problem.tensors = {{"x", Role::input, problem.dtype, data.sizes, data.names},
                           {"gamma", Role::input, DType::f32, affine.sizes, affine.names},
                           {"beta", Role::input, DType::f32, affine.sizes, affine.names},
                           {"y", Role::output, problem.dtype, data.sizes, data.names},
                           {"mean", Role::output, DType::f32, statistics.sizes, statistics.names},
                           {"rstd", Role::output, DType::f32, statistics.sizes, statistics.names}};
    }

    static const char* random_eps(Random& random) {
        return random.pick({"1e-6", "1e-6", "1e-5", "1e-12", "0.01"});
    }
};

class LayerNorm final : public Normalisation {
public:
    [[nodiscard]] std::string_view name() const override { return "layernorm-swish"; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &layer_space(); }

    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array<Key, 3> all{{{"rows", ""}, {"cols", ""}, eps_key}};
        return all;
    }

    void describe(Case& problem) const override {
        const Index rows = read_size(problem, "rows");
        const Index cols = read_size(problem, "cols");
        complete(problem, {{rows, cols}, {"row", "column"}}, {{cols}, {"column"}}, {{rows}, {"row"}});
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        const Index cols = random.pick<Index>({1, 1, 8}) * random.edgy_size(2100);
        return {{"rows", std::to_string(random.edgy_size(cols > 1000 ? 9 : 70))},
                {"cols", std::to_string(cols)},
                {"eps", random_eps(random)}};
    }
};

class GroupNorm final : public Normalisation {
public:
    [[nodiscard]] std::string_view name() const override { return "groupnorm-swish"; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &group_space(); }
    [[nodiscard]] bool has_layouts() const override { return true; }

    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array<Key, 5> all{
            {{"n", ""}, {"c", ""}, {"size", ""}, {"groups", ""}, eps_key}};
        return all;
    }

    void describe(Case& problem) const override {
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
        complete(problem, data, {{channels}, {"channel"}}, {{samples, groups}, {"sample", "group"}});
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        const auto groups = random.pick<Index>({1, 2, 3, 4, 8, 32});
        const Index group_channels =
            random.chance(0.4) ? random.pick<Index>({3, 10, 30}) : random.edgy_size(40);
        std::vector<Index> size(random.integer(1, 3));
        const Index longest = size.size() == 1 ? 400 : size.size() == 2 ? 20 : 7;
        for (Index& length : size) length = random.edgy_size(longest);
        return {{"n", std::to_string(random.edgy_size(groups > 4 ? 2 : 5))},
                {"c", std::to_string(groups * group_channels)},
                {"size", fmt::to_string(fmt::join(size, "x"))},
                {"groups", std::to_string(groups)},
                {"eps", random_eps(random)}};
    }

private:
    static Axes read_spatial_axes(Parameters& parameters) {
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
};

}  // namespace
}  // namespace norm

void register_cases_norm(Registry& registry) {
    registry.operations.push_back(std::make_shared<norm::GroupNorm>());
    registry.operations.push_back(std::make_shared<norm::LayerNorm>());
}

}  // namespace nnbench
