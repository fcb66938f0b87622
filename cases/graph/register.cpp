#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "cases/graph/digest.hpp"
#include "cases/graph/starter/starter.hpp"
#include "cases/graph/suites.hpp"
#include "cases/graph/trials.hpp"
#include "cases/onnx/load.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/registry.hpp"
#include "references/graph/reference.hpp"

namespace nnbench {
namespace graph {
namespace {

/// The comparator leaves an element with an infinite bound unchecked.
Bounds without_undefined(Bounds bounds, const std::vector<Expected>& outputs) {
    for (auto&& [own, expected] : std::views::zip(bounds, outputs)) {
        for (std::size_t at = 0; at < own.size(); ++at) {
            if (std::isnan(expected.values[at]) || std::isnan(own[at])) own[at] = HUGE_VALF;
        }
    }
    return bounds;
}

class GraphOperation final : public Operation {
public:
    explicit GraphOperation(Graph loaded) : signature_(std::move(loaded)) {
        for (const SizeKey& key : signature_.keys)
            defaults_.push_back(key.example ? std::to_string(*key.example) : "");
        for (const auto& [key, value] : std::views::zip(signature_.keys, defaults_))
            keys_.push_back({key.name, value});
    }

    [[nodiscard]] std::string_view name() const override { return signature_.name; }
    [[nodiscard]] std::span<const Key> keys() const override { return keys_; }
    [[nodiscard]] std::string definition_digest() const override { return digest_; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return keys_.empty() ? nullptr : &space_; }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        Sizes sizes;
        std::vector<std::string> settings;
        for (const auto& [key, axis] : std::views::zip(signature_.keys, signature_.graph.axes)) {
            const Index size = sizes.emplace_back(reader.integer(key.name));
            problem.values[key.name] = static_cast<double>(size);
            // A manifest may spell it as the graph does.
            if (lowercase(axis) == key.name) problem.values[axis] = static_cast<double>(size);
            const bool runs_together = std::isdigit(static_cast<unsigned char>(key.name.back())) != 0;
            settings.push_back(fmt::format("{}{}{}", key.name, runs_together ? "_" : "", size));
        }
        // With every key, since the defaults change with the metadata.
        if (problem.name.empty())
            problem.name = sizes.empty() ? "fixed" : fmt::to_string(fmt::join(settings, "-"));

        const Instance instance = signature_.bind(sizes);
        problem.tensors = signature_.specs(instance, sizes, problem.dtype);
        problem.is_matrix_work = instance.product_flops > instance.other_flops;
        // Matrix units and the other arithmetic run side by side.
        problem.flops = std::max(instance.product_flops, instance.other_flops);
        problem.reference_bytes = static_cast<double>(instance.working_bytes);
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return trials_.list(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return trials_.make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise /*noise*/) const override {
        const Instance instance = signature_.bind(signature_.sizes_of(problem));
        Reference made = graph::reference(instance, problem, inputs);
        made.bounds = [bounds = std::move(made.bounds)](const Promise& promise,
                                                        const std::vector<Expected>& outputs) {
            return without_undefined(bounds(promise, outputs), outputs);
        };
        made.where_bounds_grew = [instance, &problem, &inputs](const Promise& promise, std::size_t output) {
            return widest_node(instance, problem, inputs, promise, output);
        };
        return made;
    }

    [[nodiscard]] std::optional<std::string> why_uncheckable(const Case& problem,
                                                             const Promise& /*promise*/) const override {
        const std::vector<DType> dtypes = signature_.dtypes();
        if (std::ranges::contains(dtypes, problem.dtype)) return std::nullopt;
        return fmt::format("the graph has no float tensor, so only its {} cases run",
                           to_string(dtypes.front()));
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        return signature_.parameters_of(random_sizes(valid_, random));
    }

    [[nodiscard]] std::vector<Parameters> suite_rows(std::string_view suite) const override {
        std::vector<Parameters> rows = graph::suite_rows(signature_, valid_, suite);
        if (const std::vector<DType> dtypes = signature_.dtypes(); dtypes.size() == 1) {
            for (Parameters& cells : rows) cells["dtype"] = to_string(dtypes.front());
        }
        return rows;
    }

    [[nodiscard]] std::optional<Starter> starter(StarterSource language) const override {
        return make_starter(signature_, language);
    }

private:
    Signature signature_;
    std::string digest_ = digest_of(signature_);
    ValidSizes valid_{signature_};
    ShapeSpace space_ = graph::shape_space(signature_, valid_);
    Trials trials_{signature_};
    std::vector<std::string> defaults_;
    std::vector<Key> keys_;
};

}  // namespace
}  // namespace graph

void register_cases_graph(Registry& registry) {
    registry.read_operation = [](const std::filesystem::path& path) -> std::shared_ptr<const Operation> {
        try {
            return std::make_shared<graph::GraphOperation>(graph::load_graph(path));
        } catch (const RequestError& error) {
            throw RequestError(fmt::format("{}: {}", path.string(), error.what()));
        }
    };
}

}  // namespace nnbench
