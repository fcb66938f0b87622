#include "harness/user/manifest.hpp"

#include <bit>
#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>
#include <spirv-tools/libspirv.h>

#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;
using Strings = std::vector<std::string>;

constexpr std::string_view plain_manifest = R"toml(name = "mine"
op = "sgd"
source = "k.slang"
dtypes = ["f32"]
[[launch]]
buffers = ["w", "g"]
scalars = ["count", "f32:lr"]
grid = ["ceil(count / 64)"]
)toml";

constexpr std::string_view plain_source = R"(RWStructuredBuffer<T> w;
StructuredBuffer<T> g;
[numthreads(64, 1, 1)]
void main(uniform uint count, uniform float lr, uint3 id : SV_DispatchThreadID) {
    if (id.x < count) w[id.x] -= T(lr) * g[id.x];
}
)";

/// What glslang makes for Vulkan 1.0: BufferBlock, a signed push constant, and a WorkgroupSize that sizes
/// shared memory. Binding 0 has been optimised away.
constexpr std::string_view glsl_assembly = R"(OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Data BufferBlock  OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0  OpDecorate %data Binding 1
OpDecorate %Push Block  OpMemberDecorate %Push 0 Offset 0  OpMemberDecorate %Push 1 Offset 8
OpDecorate %width SpecId 0  OpDecorate %size BuiltIn WorkgroupSize
%void = OpTypeVoid  %function = OpTypeFunction %void
%int = OpTypeInt 32 1  %uint = OpTypeInt 32 0  %float = OpTypeFloat 32  %uint3 = OpTypeVector %uint 3
%zero = OpConstant %uint 0  %one = OpConstant %uint 1  %many = OpConstant %uint 64
%width = OpSpecConstant %uint 1  %size = OpSpecConstantComposite %uint3 %width %one %one
%x = OpSpecConstantOp %uint CompositeExtract %size 0  %length = OpSpecConstantOp %uint IMul %x %many
%Data = OpTypeStruct %float  %Push = OpTypeStruct %int %float  %Tile = OpTypeArray %float %length
%DataAt = OpTypePointer Uniform %Data  %data = OpVariable %DataAt Uniform
%PushAt = OpTypePointer PushConstant %Push  %push = OpVariable %PushAt PushConstant
%TileAt = OpTypePointer Workgroup %Tile  %tile = OpVariable %TileAt Workgroup
%main = OpFunction %void None %function  %start = OpLabel
%a = OpLoad %Data %data  %b = OpLoad %Push %push  %c = OpLoad %Tile %tile
OpReturn  OpFunctionEnd)";

std::string assemble(std::string_view text) {
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_0);
    spv_binary binary = nullptr;
    REQUIRE(spvTextToBinary(context, text.data(), text.size(), &binary, nullptr) == SPV_SUCCESS);
    std::string code(reinterpret_cast<const char*>(binary->code), binary->wordCount * 4);
    spvBinaryDestroy(binary);
    spvContextDestroy(context);
    return code;
}

std::string edited(std::string_view text, std::string_view from, std::string_view to) {
    return std::string(text).replace(text.find(from), from.size(), to);
}

/// Buffers by name, and numbers as they are.
Strings words(const Launch& launch) {
    Strings all;
    for (const BufferRef& binding : launch.bindings) all.push_back("bind " + binding.name);
    const auto add = [&]<typename Value>(const Value& value) {
        if constexpr (std::is_same_v<Value, BufferRef>) all.push_back(value.name);
        if constexpr (std::is_arithmetic_v<Value>) all.push_back(fmt::to_string(value));
    };
    for (const Argument& argument : launch.arguments) std::visit(add, argument);
    return all;
}

/// A folder with a source and a cache of its own, and a device that needs no driver.
class Workbench {
public:
    Workbench() {
        setenv("NNBENCH_CACHE_DIR", (folder.path() / "cache").c_str(), 1);
        folder.write("k.slang", plain_source);
    }

    [[nodiscard]] std::vector<Kernel> load(std::string_view manifest) const {
        return load_manifest(folder.write("k.toml", manifest), test::registry());
    }

    [[nodiscard]] Planned plan(std::string_view manifest, std::string_view problem = "sgd count=100") const {
        return plan_within_limits(load(manifest).front(), test::parse_case(problem), device);
    }

    [[nodiscard]] Launch launch(std::string_view manifest) const {
        return std::get<Launch>(plan(manifest).value().steps.back());
    }

    test::Scratch folder;
    DeviceInfo device{.name = "toy",
                      .subgroup_size = 8,
                      .max_workgroup_size = 256,
                      .max_workgroup_shape = {256, 256, 64},
                      .max_grid = {65535, 65535, 65535},
                      .shared_memory_bytes = 16384,
                      .memory_bytes = max_index,
                      .max_buffer_bytes = max_index,
                      .max_binding_bytes = max_index,
                      .max_argument_bytes = 128,
                      .max_bindings = 8,
                      .matrix_shapes = {{8, 8, 8}}};
};

TEST_CASE_METHOD(Workbench, "a manifest gives a plan, or says why not") {
    const Launch made = launch(plain_manifest);
    CHECK(words(made) == Strings{"bind w", "bind g", "100", "0.001"});
    CHECK(made.grid == std::array<Index, 3>{2, 1, 1});

    const std::string picky =
        "when = 'count % 4 == 0 && !(lr > 1) && lr'\naccumulate = 'f16'\n"
        "deterministic = false\nworkspace = 'count * element_bytes'\n" +
        std::string(plain_manifest);
    CHECK(plan(picky)->promise == Promise{.accumulate = Precision::f16, .deterministic = false});
    CHECK(plan(picky)->workspace_bytes == 400);
    CHECK_THAT(plan(picky, "sgd count=5").error(), ContainsSubstring("count % 4 == 0"));
    CHECK_THAT(plan(picky, "sgd count=4 dtype=f16").error(), ContainsSubstring("does not take f16"));
    CHECK_THAT(plan(picky, "sgd count=8000000").error(), ContainsSubstring("125000 workgroups"));
    CHECK_THAT(plan(picky, "sgd count=4294967296").error(), ContainsSubstring("overflows u32"));
}

TEST_CASE_METHOD(Workbench, "a broken manifest is refused with its line") {
    const std::string sweep = fmt::format("{}", std::vector{1, 2, 3, 4, 5, 6, 7});
    const std::vector<std::array<std::string, 3>> edits{
        {"\"mine\"", "mine", "k.toml:1: the manifest is not valid TOML"},
        {"\"mine\"", "'a/b'", "k.toml:1: name: \"a/b\" cannot be"},
        {"sgd", "sdg", "k.toml:2: op: unknown operation 'sdg'"},
        {"k.slang", "gone.slang", "k.toml:3: source: there is no file"},
        {"k.slang", "k.toml", "unknown suffix '.toml'"},
        {"dtypes", "dtype", "k.toml:4: unknown key 'dtype'"},
        {"[\"f32\"]", "'f32'", "k.toml:4: dtypes: expected a list"},
        {"[\"f32\"]", "[]", "k.toml:4: dtypes: the list is empty"},
        {"[[launch]]", "[launch]", "double brackets"},
        {"[[launch]]", "deterministic = 'no'\n[[launch]]", "expected true or false"},
        {"[[launch]]", "[tune]\nA = [1, 1]\n[[launch]]", "k.toml:6: A: 1 is listed twice"},
        {"[[launch]]", "[tune]\ncount = [1]\n[[launch]]", "expressions already have that name"},
        {"[[launch]]", fmt::format("[tune]\nA = {0}\nB = {0}\nC = {0}\n[[launch]]", sweep), "limit of 256"},
        {"grid =", "# grid =", "k.toml:5: the key 'grid' is missing"},
        {"grid =", "when = 1\ngrid =", "k.toml:8: unknown key 'when'"},
        {"grid =", "workgroup = [32]\ngrid =", "the manifest says 32x1x1, and the shader has 64x1x1"},
        {"grid =", "constants = ['rows']\ngrid =", "cannot evaluate 'rows'"},
        {"grid =", "entry = 'nope'\ngrid =", "nope"},
        {"ceil(count / 64)", "count / 64", "k.toml:8: grid: 'count / 64' is 1.5625 for sgd/count100/f32"},
        {"ceil(count / 64)", "count - 100", "must be at least 1"},
        {"ceil(count / 64)", "count % 0", "must be finite"},
        {"ceil(count / 64)", "count ^ 9", "overflows 2^53"},
        {"ceil(count / 64)", "rows", "The names are compute_units, count"},
        {"ceil(count / 64)", "count = 4", "cannot evaluate"},
        {"[[launch]]", "when = '1 < count < 5'\n[[launch]]", "chains comparisons"},
        {"[[launch]]", "when = 'count > 0 && 1 <= min(count, 2) == 1'\n[[launch]]", "chains comparisons"},
        {"ceil(count / 64)", "1, 2", "a comma outside a function"},
        {"\"g\"]", "'grad']", "k.toml:6: buffers: sgd has no tensor 'grad'"},
        {"\"g\"]", "'workspace']", "the workspace needs a size"},
        {", \"g\"]", "]", "lists 1, and the shader's bindings take 2"},
        {"\"g\"]", "'g', 'g']", "lists 3, and the shader's bindings take 2"},
        {", \"f32:lr\"", "",
         "k.toml:7: scalars: the manifest lists 1, and the shader's push constants take 2"},
        {"f32:lr", "lr", "the push constant 'lr' at offset 4 is f32"},
        {"f32:lr", "f8:lr", "unknown type 'f8'"},
        {"\"count\"", "'i64:count'", "the push constant 'count' at offset 0 is u32"},
        {"\"count\"", "'-count'", "must be at least 0"},
        {"\"count\"", "'count * 2^32'", "overflows u32 for sgd/count100/f32"}};
    for (const auto& [from, to, cause] : edits)
        CHECK_THROWS_WITH(launch(edited(plain_manifest, from, to)), ContainsSubstring(cause));
}

TEST_CASE_METHOD(Workbench, "a shader that cannot run is refused before any dispatch") {
    const auto [from, to, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"g[id.x]", "missing", "k.slang:5"},
        {"64, 1, 1", "64, 8, 1", "a workgroup of 64x8x1 threads, and the limit of toy is 256"},
        {"StructuredBuffer<T> g", "StructuredBuffer<half> g", "has f16 elements, and the tensor g is f32"},
        {"StructuredBuffer<T> g", "uniform T g[4]", "is a uniform buffer"},
        {"uniform float lr", "uniform float lr, uniform uint4 more[8]", "144 bytes of push constants"},
        {"if (",
         "w[0].x = linalg.CoopMat<half, MemoryScope.Subgroup, 16, 16, "
         "linalg.CoopMatMatrixUse.MatrixA>(1.0h)[id.x]; if (",
         "needs 16x16 cooperative matrices"},
        {"if (", "InterlockedAdd(w[0], lr); if (", "needs the capability atomic-add-f32"},
    }));
    folder.write("k.slang", edited(plain_source, from, to));
    CHECK_THROWS_WITH(launch(plain_manifest), ContainsSubstring(cause));
}

TEST_CASE_METHOD(Workbench, "generic entry points, constants, pointers and gaps are matched to the shader") {
    folder.write("k.slang", R"(
        StructuredBuffer<float> unused;
        RWStructuredBuffer<float> scratch;
        [vk::constant_id(0)] const int BLOCK = 1;
        [vk::constant_id(2)] const float scale = 1;
        [numthreads(BLOCK, 1, 1)] void first(uniform uint ignored) { scratch[0] = scale; }
        [numthreads(BLOCK, 1, 1)]
        void second<T : __BuiltinFloatingPointType, let N : int>(uniform int n, uniform T* w, uniform float2 v) {
            w[n] = T(N) + __realCast<T>(v.x + scratch[0]);
        })");
    const std::string manifest =
        edited(plain_manifest.substr(0, plain_manifest.find("[[")), "op =", "workspace = 4\nop =") + R"(
        [tune]
        BLOCK = [32, 512]
        MODE = ["fast", 0.5]
        [[launch]]
        entry = "first"
        buffers = ["g", "workspace"]
        constants = ["BLOCK"]
        grid = [1]
        [[launch]]
        entry = "second"
        specialize = ["T", "BLOCK / 8"]
        buffers = ["g", "workspace", "w"]
        scalars = ["count > 1 ? -1 : 1", "f32:1.5", "f32:2"]
        constants = ["BLOCK", 0, "f32:lr"]
        grid = [1, 2, 3])";
    const Launch second = launch(manifest);
    CHECK(words(second) == Strings{"bind g", "bind workspace", "-1", "0", "w", "1.5", "2"});
    CHECK(second.program.constants_by_id ==
          std::map<std::uint32_t, std::uint32_t>{{0, 32}, {2, std::bit_cast<std::uint32_t>(1e-3F)}});

    const std::vector<Kernel> kernels = load(manifest);
    REQUIRE(kernels.size() == 4);
    CHECK(kernels[1].name == "user.mine.BLOCK=32.MODE=0.5");
    CHECK_THROWS_WITH(kernels[2].plan(test::parse_case("sgd count=1"), device).value(),
                      ContainsSubstring("512x1x1"));
}

TEST_CASE_METHOD(Workbench, "the cache follows includes and survives damage") {
    folder.write("k.slang", "#include \"a b/width.slang\"\n" + edited(plain_source, "64", "WIDTH"));
    folder.write("a b/width.slang", "#define WIDTH 64\n");
    const std::string code = launch(plain_manifest).program.code;
    const auto entry = std::filesystem::directory_iterator(folder.path() / "cache/slang")->path();
    const auto written = last_write_time(entry);
    CHECK(launch(plain_manifest).program.code == code);
    CHECK(last_write_time(entry) == written);

    resize_file(entry, file_size(entry) - 8);
    CHECK(launch(plain_manifest).program.code == code);
    folder.write("a b/width.slang", "#define WIDTH 32\n");
    CHECK(launch(plain_manifest).program.code != code);
}

TEST_CASE_METHOD(Workbench, "SPIR-V from GLSL is validated and reflected") {
    const std::string code = assemble(glsl_assembly);
    const std::string manifest = edited(plain_manifest, "k.slang", "k.spv");
    folder.write("k.spv", code);
    CHECK(words(launch(manifest + "constants = [64]")) == Strings{"bind w", "bind g", "100", "0", "0.001"});
    CHECK_THROWS_WITH(launch(manifest + "constants = [128]"),
                      ContainsSubstring("32768 bytes of shared memory"));
    CHECK_THROWS_WITH(launch(manifest + "entry = 'run'"),
                      ContainsSubstring("entry point 'run'; it has main"));
    for (std::size_t size = 0; size < code.size(); size += 6) {
        folder.write("k.spv", code.substr(0, size));
        CHECK_THROWS_WITH(load(manifest), ContainsSubstring("k.spv: not valid SPIR-V"));
    }
}

TEST_CASE_METHOD(Workbench, "a HIP source brings its headers, macros and template arguments") {
    folder.write("k.hip", "#include <hip/hip_runtime.h>\n # include \"lib/a.h\"\n");
    folder.write("lib/a.h", "#include \"b.h\"\n");
    folder.write("lib/b.h", "#include \"a.h\"\n");
    const std::string manifest = edited(plain_manifest, "k.slang", "k.hip") + "entry = 'step'\n";
    CHECK_THROWS_WITH(load(manifest), ContainsSubstring("'workgroup' is missing"));
    CHECK_THROWS_WITH(launch(manifest + "workgroup = [1, 1, 128]"), ContainsSubstring("1x1x128"));

    const Launch made = launch(manifest + "workgroup = ['B']\nspecialize = ['T']\n[tune]\nB = [64]");
    CHECK(words(made) == Strings{"w", "g", "100", "0.001"});
    CHECK(made.workgroup == std::array<Index, 3>{64, 1, 1});
    CHECK(made.program.entry == "step<float>");
    CHECK(made.program.defines == std::map<std::string, std::string>{{"B", "64"}});
    CHECK(made.program.headers.contains("lib/a.h"));
    CHECK(made.program.headers.contains("b.h"));

    folder.write("b.h", "// Not the one in lib.\n");
    folder.write("k.hip", "#include \"b.h\"\n#include \"lib/a.h\"\n");
    CHECK_THROWS_WITH(launch(manifest + "workgroup = [1]"), ContainsSubstring("two different files"));
}

}  // namespace
}  // namespace nnbench
