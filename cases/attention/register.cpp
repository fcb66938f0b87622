#include <array>
#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "cases/attention/data.hpp"
#include "cases/attention/shape_space.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/registry.hpp"
#include "references/attention/reference.hpp"
#include "references/attention/shape.hpp"

namespace nnbench {
namespace attention {
namespace {

/// So that the keys, and the rows of one sequence, can be counted in 32 bits.
constexpr Index max_length = Index{1} << 28;
constexpr Index max_sequence_rows = Index{1} << 30;
constexpr Index max_dim = 4096;

constexpr Key kv_heads_key{"kv_heads", "auto"};
constexpr Key scale_key{"scale", "auto"};

/// A key whose default follows from the others. That value is spelt as the default, so that a case has one
/// id.
template <typename Read>
double read_or_derive(Parameters& parameters, const Key& key, double derived, const Read& read) {
    std::string& text = parameters.find(key.name)->second;
    const double value = lowercase(trim(text)) == key.default_value ? derived : static_cast<double>(read());
    if (value == derived) text = key.default_value;
    return value;
}

/// The pairs of a query and a key that it admits, in one head.
double admitted_pairs(const Shape& shape) {
    const Index fewest = shape.admitted(shape.empty_queries());
    const Index most = shape.admitted(shape.queries - 1);
    // The count rises by one with each query until it is the most.
    const Index rise = most - fewest;
    const Index pairs = (shape.queries - shape.empty_queries()) * most - rise * (rise + 1) / 2;
    return static_cast<double>(pairs);
}

std::vector<TensorSpec> tensors_of(const Shape& shape, DType dtype) {
    const auto of_queries = [&](const char* name, Role role) -> TensorSpec {
        return {name,
                role,
                dtype,
                {shape.batch, shape.queries, shape.heads, shape.dim},
                {"sequence", "query", "head", "column"}};
    };
    const auto of_keys = [&](const char* name) -> TensorSpec {
        return {name,
                Role::input,
                dtype,
                {shape.batch, shape.keys, shape.kv_heads, shape.dim},
                {"sequence", "key", "head", "column"}};
    };
    return {of_queries("q", Role::input),
            of_keys("k"),
            of_keys("v"),
            of_queries("o", Role::output),
            {.name = "lse",
             .role = Role::output,
             .dtype = DType::f32,
             .shape = {shape.batch, shape.heads, shape.queries},
             .axes = {"sequence", "head", "query"},
             .is_optional = true}};
}

class Attention final : public Operation {
public:
    [[nodiscard]] std::string_view name() const override { return "attention"; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &attention::shape_space(); }

    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array<Key, 8> all{{{"batch", ""},
                                                 {"heads", ""},
                                                 kv_heads_key,
                                                 {"queries", ""},
                                                 {"keys", ""},
                                                 {"dim", ""},
                                                 {"causal", "none"},
                                                 scale_key}};
        return all;
    }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        const auto set = [&](const char* key, auto value) {
            problem.values[key] = static_cast<double>(value);
        };
        for (const char* key : {"batch", "heads", "queries", "keys"})
            set(key, reader.integer(key, 1, max_length));
        set("dim", reader.integer("dim", 1, max_dim));
        set("causal", reader.choice("causal", causal_names));
        set("kv_heads", read_or_derive(problem.parameters, kv_heads_key, problem.value("heads"),
                                       [&] { return reader.integer("kv_heads", 1, max_length); }));
        set("scale", read_or_derive(problem.parameters, scale_key, 1 / std::sqrt(problem.value("dim")),
                                    [&] { return reader.real("scale", 1e-6, 1e3); }));

        const Shape shape(problem);
        if (shape.heads % shape.kv_heads != 0)
            throw RequestError(
                fmt::format("kv_heads ({}) must divide heads ({})", shape.kv_heads, shape.heads));
        if (shape.queries * shape.heads > max_sequence_rows)
            throw RequestError(fmt::format("queries times heads must be at most {}", max_sequence_rows));
        set("group", shape.group());
        set("diagonal", shape.diagonal());
        problem.tensors = tensors_of(shape, problem.dtype);

        const double per_head = problem.value("batch") * problem.value("dim");
        problem.flops = 4 * per_head * problem.value("heads") * admitted_pairs(shape);
        problem.is_matrix_work = true;
        const Index unread = shape.empty_queries() * shape.heads +
                             2 * (shape.keys - shape.admitted(shape.queries - 1)) * shape.kv_heads;
        problem.skippable_bytes = per_head * static_cast<double>(unread * size_of(problem.dtype));
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return attention::trials(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return attention::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return attention::reference(problem, inputs, noise);
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        const Index kv_heads = random.edgy_size(3);
        const Index queries = random.edgy_size(random.pick<Index>({4, 70, 300}));
        const Index key_count = random.chance(0.25) ? queries : random.edgy_size(queries > 70 ? 300 : 1100);
        const Index dim = random.chance(0.7) ? random.pick<Index>({8, 32, 40, 64, 64, 80, 128, 256})
                                             : random.edgy_size(140);
        return {{"batch", std::to_string(random.edgy_size(2))},
                {"heads", std::to_string(kv_heads * random.pick<Index>({1, 1, 2, 3, 4, 7}))},
                {"kv_heads", std::to_string(kv_heads)},
                {"queries", std::to_string(queries)},
                {"keys", std::to_string(key_count)},
                {"dim", std::to_string(dim)},
                {"causal", random.pick({"none", "top-left", "bottom-right"})},
                {"scale", random.pick({"auto", "auto", "auto", "1", "0.01"})}};
    }
};

}  // namespace
}  // namespace attention

void register_cases_attention(Registry& registry) {
    registry.operations.push_back(std::make_shared<attention::Attention>());
}

}  // namespace nnbench
