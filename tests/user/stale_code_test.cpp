// After any change to what the compiler would read, the code must be that of a run with an empty cache.

#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/backends/hip/compiler.hpp"
#include "harness/core/installation.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// A shader whose workgroup is as wide as some other file says.
class CachedShader {
public:
    CachedShader() { setenv("NNBENCH_CACHE_DIR", (folder.path() / "cache").c_str(), 1); }
    ~CachedShader() { unsetenv("NNBENCH_SLANGC"); }
    CachedShader(const CachedShader&) = delete;
    CachedShader& operator=(const CachedShader&) = delete;

    void start_with(const std::string& lines) const {
        folder.write(
            "k.slang",
            lines + "\nRWStructuredBuffer<int> y;\n[numthreads(width, 1, 1)] void main() { y[0] = 1; }\n");
    }

    void set_width(const std::string& file, int value) const {
        folder.write(file, fmt::format("public static const int width = {};\n", value));
    }

    /// Runs `script` in the folder in place of slangc. `compile` there is the real one.
    void wrap_compiler(const std::string& script) const {
        const std::string path =
            folder.write("slangc", fmt::format("#!/bin/sh\ncd '{}'\ncompile() {{ '{}' \"$@\"; }}\n{}\n",
                                               folder.path().string(), build_slangc().string(), script));
        fs::permissions(path, fs::perms::owner_all);
        setenv("NNBENCH_SLANGC", path.c_str(), 1);
    }

    [[nodiscard]] Index width() const {
        const Shader shader(compile_slang({folder.path() / "k.slang"}, {.entry = "main"}), "main");
        return workgroup_shape(shader, {}).value_or(std::array<Index, 3>{}).front();
    }

    test::Scratch folder;
};

TEST_CASE_METHOD(CachedShader, "a link that points to another release gives that release's code") {
    start_with(GENERATE("#include \"lib/the-width.slang\"", "import lib.the_width;",
                        "#define NAME lib.the_width\nimport NAME;"));
    set_width("v1/the-width.slang", 8);
    set_width("v2/the-width.slang", 16);
    fs::create_symlink("v1", folder.path() / "lib");
    CHECK(width() == 8);
    fs::remove(folder.path() / "lib");
    fs::create_symlink("v2", folder.path() / "lib");
    CHECK(width() == 16);
}

TEST_CASE_METHOD(CachedShader, "a new file that hides an imported one is compiled") {
    start_with("import the_width;");
    set_width("the-width.slang", 8);
    CHECK(width() == 8);
    set_width("the_width.slang", 16);
    CHECK(width() == 16);
}

TEST_CASE_METHOD(CachedShader, "a header that is saved during the compile leaves nothing in the cache") {
    start_with("#include \"a.slang\"");
    set_width("a.slang", 8);
    set_width("next", 16);
    SECTION("after the compiler read it") {
        wrap_compiler("compile \"$@\"; [ ! -e next ] || mv next a.slang");
        CHECK(width() == 8);
        CHECK(width() == 16);
    }
    SECTION("before the compiler read it, and undone after") {
        wrap_compiler("cp a.slang first; [ ! -e next ] || mv next a.slang; compile \"$@\"; cp first a.slang");
        CHECK(width() == 16);
        CHECK(width() == 8);
    }
}

TEST_CASE_METHOD(CachedShader, "Slang is run again only for new sources or a new compiler library") {
    start_with("import lib.a;");
    folder.write("lib/a.slang", "#include \"../b.slang\"\n");
    set_width("b.slang", 8);
    wrap_compiler("printf x >>runs; compile \"$@\"");
    CHECK(width() + width() == 16);
    CHECK(folder.read("runs") == "x");
    folder.write("libslang-compiler.so", "newer");
    CHECK(width() == 8);
    CHECK(folder.read("runs") == "xx");
}

TEST_CASE("HIP code is not kept if the compiler may have read a file by itself") {
    const auto [code, is_kept] = GENERATE(table<std::string, bool>({
        {"#include <cstdint>\n// #include \"old.h\"", true},
        {"#include \"in-the-working-folder.h\"", false},
        {"#include </opt/library/tile.h>", false},
        {"#define HEADER \"a.h\"\n#include HEADER", false},
        {"#if __has_include(\"a.h\")\n#endif", false},
    }));
    CAPTURE(code);
    const test::Scratch folder;
    int compiles = 0;
    const hip::Toolchain toolchain{
        .compile = [&](const auto&, auto) { return hip::CodeObject{"run", std::to_string(++compiles)}; }};
    const auto image = [&] {
        return hip::Compiler(toolchain, CodeCache(folder.path())).code({.program = {.code = code}}).image;
    };
    CHECK(image() == "1");
    CHECK(image() == (is_kept ? "1" : "2"));
}

TEST_CASE("equal HIP headers in two folders do not hide that their own includes differ") {
    const test::Scratch folder;
    for (const std::string side : {"left", "right"}) {
        folder.write(side + "/all.h", "#include \"tile.h\"\n");
        folder.write(side + "/tile.h", "#include \"size.h\"\n");
        folder.write(side + "/size.h", "// " + side);
    }
    CHECK_THROWS_WITH(
        RunTimeSource({folder.write("k.hip", "#include \"left/all.h\"\n#include \"right/all.h\"\n")}),
        Catch::Matchers::ContainsSubstring("two different files are included as \"size.h\""));
}

TEST_CASE("includes are found as the preprocessor finds them") {
    using enum Include::Form;
    CHECK(find_includes("\xef\xbb\xbf#include\"a.h\"\n/* */ # /* */ inc\\\nlude <b/c.h>\n/*\n#include "
                        "\"no\"*/ puts(\"/*\"); c = '\"';\n"
                        "import x . y_z; __include \"w.slang\"; // import no;") ==
          std::vector<Include>{{quoted, "a.h"}, {angled, "b/c.h"}, {module, "x/y_z"}, {module, "w.slang"}});
}

}  // namespace
}  // namespace nnbench
