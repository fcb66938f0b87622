#include "cases/graph/starter/files.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/ranges.h>

#include "cases/graph/starter/dialect.hpp"
#include "harness/core/error.hpp"

namespace nnbench::graph::starter {
namespace {

constexpr int stage_threads = 64;

std::string dtype_list(const Signature& signature) {
    return fmt::format(
        "{}", signature.dtypes() | std::views::transform([](DType dtype) { return to_string(dtype); }));
}

bool has_workspace(const Writer& writer) {
    return writer.workspace_floats().fixed != 0;
}

std::string starter_manifest(const Signature& signature, const Writer& writer) {
    std::string text = fmt::format(
        "name = \"starter\"\nop = \"{0}\"\nsource = \"{0}.slang\"\ndtypes = {1}\n"
        "accumulate = \"f32\"\ndeterministic = true\n",
        signature.name, dtype_list(signature));
    if (!writer.conditions().empty())
        text += fmt::format("when = \"{}\"\n", fmt::join(writer.conditions(), " && "));
    std::vector<std::string> buffers;
    buffers.reserve(signature.tensors.size() + 1);
    for (const GraphTensor& tensor : signature.tensors) buffers.push_back(tensor.name);
    if (has_workspace(writer)) {
        text += fmt::format("workspace = \"{}\"\n", (4 * writer.workspace_floats()).formula);
        buffers.emplace_back("workspace");
    }
    for (const Stage& stage : writer.stages()) {
        std::vector<std::string> scalars{stage.count.formula};
        for (const SizeKey& key : signature.keys) scalars.push_back(key.name);
        text += fmt::format(
            "\n[[launch]]\nentry = \"{0}\"\nbuffers = {1}\nscalars = {2}\n"
            "# A grid axis may hold only 65535 workgroups.\n"
            "grid = [\"min(ceil(({3}) / {4}), 65535)\", \"ceil(({3}) / {4} / 65535)\", 1]\n",
            writer.stages().size() == 1 ? "main" : stage.name, buffers, scalars, stage.count.formula,
            stage_threads);
    }
    return text;
}

/// `KEY = TENSOR.shape[AXIS]`
std::string size_from_tensor(const Signature& signature, std::size_t key, const std::string& name) {
    for (const auto& [input, tensor] : std::views::zip(signature.graph.inputs, signature.tensors)) {
        const auto axis = std::ranges::find(input.axes, signature.graph.axes[key], &Axis::name);
        if (axis != input.axes.end())
            return fmt::format("    {} = {}.shape[{}]\n", name, tensor.name, axis - input.axes.begin());
    }
    std::unreachable();
}

}  // namespace

Starter slang_files(const Signature& signature, const SourceNames& names, const Writer& writer) {
    std::string entries;
    for (const Stage& stage : writer.stages()) {
        entries += fmt::format(
            "\n[shader(\"compute\")]\n[numthreads(threads, 1, 1)]\n"
            "void {}(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {{\n"
            "    const uint at = (workgroup.y * 65535 + workgroup.x) * threads + thread;\n"
            "    if (at >= s.count) return;\n{}}}\n",
            writer.stages().size() == 1 ? "main" : stage.name, stage.body);
    }
    std::string text = fmt::format(
        "// A plain {} to start from, written from its graph: one element a thread, and serial sums in f32.\n"
        "// T is the case's element type.\n\n",
        signature.name);
    for (std::size_t number = 0; number < names.tensors.size(); ++number) {
        text += fmt::format("[[vk::binding({})]] {}StructuredBuffer<{}> {};\n", number,
                            number < signature.graph.inputs.size() ? "" : "RW", names.types[number],
                            names.tensors[number]);
    }
    if (has_workspace(writer))
        text +=
            fmt::format("[[vk::binding({})]] RWStructuredBuffer<float> workspace;\n", names.tensors.size());
    std::vector<std::string> fields{"count"};
    fields.insert(fields.end(), names.keys.begin(), names.keys.end());
    text += fmt::format(
        "\n/// In the order of the manifest's `scalars`. `count` is that of the launch's elements.\n"
        "struct Scalars {{\n    uint {};\n}};\n\n[[vk::push_constant]] ConstantBuffer<Scalars> s;\n\n"
        "static const uint threads = {};\n\n",
        fmt::join(fields, ", "), stage_threads);
    text += functions_for(StarterSource::slang, entries) + entries.substr(1);
    return {spelled_in(StarterSource::slang, text), starter_manifest(signature, writer)};
}

Starter triton_file(const Signature& signature, const SourceNames& names, const Writer& writer) {
    constexpr std::array<std::string_view, 12> keywords{"in",   "is",   "as",   "or",    "if",     "for",
                                                        "from", "with", "pass", "class", "global", "lambda"};
    std::vector<std::string> parameters;
    for (const GraphTensor& tensor : signature.tensors) {
        if (std::ranges::contains(keywords, tensor.name))
            throw RequestError(
                fmt::format("no Python function can have a parameter '{}'; rename the tensor", tensor.name));
        parameters.push_back(tensor.name);
    }
    std::vector<std::string> rest = names.keys;
    std::string launcher;
    for (std::size_t key = 0; key < names.keys.size(); ++key)
        launcher += size_from_tensor(signature, key, names.keys[key]);
    if (has_workspace(writer)) {
        rest.insert(rest.begin(), "workspace");
        launcher += fmt::format("    workspace = torch.empty({}, dtype=torch.float32, device={}.device)\n",
                                writer.workspace_floats().code, parameters.front());
    }
    rest.emplace_back("count");
    std::string kernels;
    for (const Stage& stage : writer.stages()) {
        kernels += fmt::format(
            "@triton.jit\ndef {}({}, {}, BLOCK: tl.constexpr):\n"
            "    at = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), count - 1)\n{}\n\n",
            stage.name, fmt::join(names.tensors, ", "), fmt::join(rest, ", "), stage.body);
        launcher +=
            fmt::format("    count = {}\n    {}[(triton.cdiv(count, BLOCK),)]({}, {}, BLOCK)\n",
                        stage.count.code, stage.name, fmt::join(parameters, ", "), fmt::join(rest, ", "));
    }
    const std::string when = writer.conditions().empty()
                                 ? ""
                                 : fmt::format(", when=\"{}\"", fmt::join(writer.conditions(), " && "));
    return {spelled_in(
        StarterSource::triton,
        fmt::format(
            "# A plain {0} to start from, written from its graph: BLOCK elements a program, and serial sums "
            "in f32.\n"
            "# Lanes past the end repeat the last element, so that nothing needs a mask.\n"
            "{1}import triton\nimport triton.language as tl\n\nimport nnbench\n\nBLOCK = 256\n\n\n{2}{3}"
            "@nnbench.kernel(\"{0}\", name=\"starter\", dtypes={4}{5})\ndef launch({6}):\n{7}",
            signature.name, has_workspace(writer) ? "import torch\n" : "",
            functions_for(StarterSource::triton, kernels), kernels, dtype_list(signature), when,
            fmt::join(parameters, ", "), launcher))};
}

}  // namespace nnbench::graph::starter
