#include "harness/user/starter_translation.hpp"

#include <algorithm>
#include <ranges>
#include <regex>
#include <stdexcept>
#include <vector>

#include <fmt/ranges.h>

namespace nnbench {
namespace {

constexpr const char* binding_pattern = R"(\[\[vk::binding\((\d+)\)\]\] (RW)?StructuredBuffer<(\w+)> (\w+);)";
constexpr const char* push_pattern = R"(\[\[vk::push_constant\]\] ConstantBuffer<(\w+)> (\w+);\n*)";
/// The function, its workgroup and its thread.
constexpr const char* entry_pattern =
    R"(\[shader\("compute"\)\]\n\[numthreads\(threads, 1, 1\)\]\n)"
    R"(void (\w+)\(uint3 (\w+) : SV_GroupID, uint (\w+) : SV_GroupIndex\) \{)";

std::string replaced(const std::string& text, const std::string& pattern, const std::string& replacement) {
    return std::regex_replace(text, std::regex(pattern), replacement);
}

/// The groups of each match.
std::vector<std::vector<std::string>> matches(const std::string& text, const std::string& pattern) {
    std::vector<std::vector<std::string>> all;
    const std::regex expression(pattern);
    for (std::sregex_iterator match(text.begin(), text.end(), expression), end; match != end; ++match)
        all.emplace_back(match->begin(), match->end());
    return all;
}

std::vector<std::string> first_match(const std::string& text, const std::string& pattern) {
    const auto all = matches(text, pattern);
    if (all.empty()) throw std::logic_error("a starter has nothing like " + pattern);
    return all.front();
}

/// Leaves the comments as they are.
std::string replaced_in_code(const std::string& text, const std::string& pattern,
                             const std::string& replacement) {
    const std::regex expression(pattern);
    std::vector<std::string> lines;
    for (const auto part : std::views::split(text, '\n')) {
        const std::string line(part.begin(), part.end());
        const std::size_t comment = std::min(line.find("//"), line.size());
        lines.push_back(std::regex_replace(line.substr(0, comment), expression, replacement) +
                        line.substr(comment));
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

/// What blank lines outside all braces set apart. The first is the opening comment.
std::vector<std::string> paragraphs(const std::string& text) {
    std::vector<std::string> all(1);
    int depth = 0;
    for (const char letter : text) {
        depth += (letter == '{' ? 1 : 0) - (letter == '}' ? 1 : 0);
        if (letter == '\n' && depth == 0 && all.back().ends_with('\n')) {
            all.emplace_back();
        } else {
            all.back() += letter;
        }
    }
    return all;
}

std::string indented(const std::string& text) {
    return replaced("\n" + text, R"(\n(?=[^\n]))", "\n    ").substr(1);
}

/// Slang's take numbers of different types, and C++'s do not.
std::string cpp_helpers(const std::string& source) {
    std::string text;
    for (const auto& [name, choice] : {std::pair("min", "b < a"), std::pair("max", "b > a")}) {
        if (source.contains(fmt::format("{}(", name)))
            text += fmt::format(
                "template <typename A, typename B>\n__device__ static auto {}(A a, B b) {{ return {} ? b : "
                "a; }}\n\n",
                name, choice);
    }
    if (source.contains("sign("))
        text += "__device__ static int sign(float a) { return (a > 0) - (a < 0); }\n\n";
    return text;
}

/// An entry point takes the tensors and then the scalars, and hands them to the method of its name.
std::string cpp_entry_points(const std::string& source) {
    std::vector<std::string> parameters;
    std::vector<std::string> tensors;
    for (const auto& binding : matches(source, binding_pattern)) {
        parameters.push_back(
            fmt::format("{}{}* {}", binding[2].empty() ? "const " : "", binding[3], binding[4]));
        tensors.push_back(binding[4]);
    }
    std::vector<std::string> scalars;
    const std::string block =
        first_match(source, "struct " + first_match(source, push_pattern)[1] + R"( \{([^}]*)\})")[1];
    for (const auto& declaration : matches(replaced(block, "//.*", ""), R"((\w+)\s([^;]+);)")) {
        for (const auto& field : matches(declaration[2], R"(\w+)")) {
            scalars.push_back(field[0] + (std::ranges::contains(tensors, field[0]) ? "Value" : ""));
            parameters.push_back(fmt::format("{} {}", declaration[1], scalars.back()));
        }
    }
    const auto wrapped = [](const std::vector<std::string>& items) {
        return replaced(fmt::format("{}, ", fmt::join(items, ", ")), "(.{1,92},) ", "\n        $1");
    };
    std::string text;
    for (const auto& entry : matches(source, entry_pattern)) {
        std::string list = wrapped(parameters);
        list.pop_back();
        text += fmt::format(
            "\nextern \"C\" __global__ void {0}({1}) {{\n    const Kernel kernel{{{2}, {{{3}\n    }}}};\n    "
            "kernel.{0}();\n}}\n",
            entry[1], list, fmt::join(tensors, ", "), wrapped(scalars));
    }
    return text;
}

/// Slang's globals become the members of a structure, and its functions the methods.
Starter starter_in_cpp(const Starter& slang, std::string_view includes) {
    const std::string source = replaced(slang.source, R"(void main\()", "void run(");
    std::string code =
        replaced_in_code(source, R"(\b(exp|exp2|log|log2|pow|sqrt|rsqrt|tanh|floor|ceil)\()", "$1f(");
    code = replaced_in_code(code, R"(\b(\d+\.\d+(e-?\d+)?|\d+e-?\d+)\b)", "$1f");
    code = replaced(code, "GroupMemoryBarrierWithGroupSync", "__syncthreads");
    code = replaced(replaced(code, "static const", "constexpr"), "groupshared", "__shared__");

    const std::vector<std::string> parts = paragraphs(code);
    std::string top;
    std::string members;
    std::string methods = cpp_helpers(source);
    for (const std::string& part : parts | std::views::drop(1)) {
        if (part.contains("[[vk::binding")) {
            members += replaced(replaced(part, R"(\]\] StructuredBuffer<)", "]] const StructuredBuffer<"),
                                R"(\[\[.*\]\] (const )?\w+<(\w+)>)", "$1$2*");
        } else if (part.contains("[[vk::push_constant")) {
            members += replaced(part, push_pattern, "$1 $2;\n");
        } else if (part.contains("[shader(")) {
            const std::string body =
                replaced_in_code(part, "\\b" + first_match(part, entry_pattern)[2] + "\\.", "blockIdx.");
            methods += replaced(body, entry_pattern,
                                "__device__ void $1() const {\n    const uint $3 = threadIdx.x;") +
                       '\n';
        } else if (part.contains(") {")) {
            methods +=
                replaced("\n" + part, R"(\n(\w+ \w+\([^)]*\)) \{)", "\n__device__ $1 const {").substr(1) +
                '\n';
        } else {
            top += part + '\n';
        }
    }
    methods.pop_back();
    const std::string threads = first_match(source, R"(static const \w+ threads = (\d+);)")[1];
    return {fmt::format("{}\n{}\nusing uint = unsigned;\n\n{}struct Kernel {{\n{}\n{}}};\n{}", parts.front(),
                        includes, top, indented(members), indented(methods), cpp_entry_points(source)),
            replaced(replaced(slang.manifest, "entry = \"main\"", "entry = \"run\""), "(entry = .*)",
                     "$1\nworkgroup = [" + threads + "]")};
}

}  // namespace

Starter starter_in_glsl(const Starter& slang) {
    const std::vector<std::string> push = first_match(slang.source, push_pattern);
    std::string code = replaced(slang.source, push_pattern, "");
    code = replaced(code, "struct " + push[1] + R"( (\{[^}]*\}))",
                    "layout(push_constant) uniform " + push[1] + " $1 " + push[2]);
    code = replaced_in_code(
        code, R"(\b(input|output|filter|sample|active|common|partition|patch|flat|smooth|in|out)\b)", "$1_");
    code = replaced(code, R"(\]\] StructuredBuffer<)", "]] readonly StructuredBuffer<");
    code = replaced(code, R"(\[\[vk::binding\((\d+)\)\]\] (readonly )?\w+<(\w+)> (\w+);)",
                    "layout(binding = $1) $2buffer Binding$1 { $3 $4[]; };");
    code = replaced(
        code, entry_pattern,
        "void $1() {\n    const uvec3 $2 = gl_WorkGroupID;\n    const uint $3 = gl_LocalInvocationIndex;");
    code = replaced(code, R"((static const \w+ threads = .*))", "$1\nlayout(local_size_x = threads) in;");
    code = replaced(replaced(code, "static const", "const"), "groupshared", "shared");
    code = replaced(replaced(code, R"(\brsqrt\()", "inversesqrt("), "GroupMemoryBarrierWithGroupSync",
                    "barrier");
    std::string preamble = "#version 450\n#extension GL_EXT_shader_16bit_storage : require\n";
    for (const std::string_view type : {"float16", "int64", "int8"}) {
        if (type == "float16" || code.contains(fmt::format("{}_t", type)))
            preamble +=
                fmt::format("#extension GL_EXT_shader_explicit_arithmetic_types_{} : require\n", type);
    }
    code.insert(paragraphs(code).front().size(), preamble);
    // Few drivers have GLSL's bfloat16_t.
    return {code, replaced(slang.manifest, R"("bf16", |, "bf16")", "")};
}

Starter starter_in_hip(const Starter& slang) {
    return starter_in_cpp(slang, "#include <hip/hip_runtime.h>\n");
}

Starter starter_in_cuda(const Starter& slang) {
    return starter_in_cpp(slang,
                          "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <cuda_runtime.h>\n\n"
                          "#ifndef T\n#define T float\n#endif\n");
}

}  // namespace nnbench
