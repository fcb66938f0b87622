#include "harness/suites/selection.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/suites/case_lists.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/shard.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;
using Strings = std::vector<std::string>;

/// Selection needs only keys and sizes, so these tests hold whichever families are built.
class ToyOperation : public Operation {
public:
    ToyOperation(std::string_view name, bool has_layouts) : name_(name), has_layouts_(has_layouts) {}

    [[nodiscard]] std::string_view name() const override { return name_; }
    [[nodiscard]] bool has_layouts() const override { return has_layouts_; }
    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array all{Key{"n"}, Key{"c", "1"}, Key{"eps", "0.5"}};
        return all;
    }
    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        reader.real("eps", 0, 1e6);
        problem.tensors.push_back({.name = "x", .shape = {reader.integer("n"), reader.integer("c")}});
    }
    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        return {{"n", std::to_string(random.edgy_size(500))}};
    }
    [[nodiscard]] std::vector<Trial> trials(const Case&, const Promise&) const override { return {}; }
    [[nodiscard]] Tensors make_inputs(const Case&, const Trial&, Noise) const override { return {}; }
    [[nodiscard]] Reference reference(const Case&, const Tensors&, Noise) const override { return {}; }

private:
    std::string_view name_;
    bool has_layouts_;
};

const Registry& toys() {
    static const Registry registry{.operations = {std::make_shared<ToyOperation>("box", true),
                                                  std::make_shared<ToyOperation>("line", false)}};
    return registry;
}

Strings ids(const CaseSelection& selection) {
    Strings found;
    for (const SelectedCase& selected : select_cases(selection, toys()).cases)
        found.push_back(selected.problem.id());
    return found;
}

Strings f32_ids(Strings specifications) {
    return ids({.specifications = std::move(specifications), .dtype = DType::f32});
}

Strings file_ids(std::string_view text) {
    const test::Scratch folder;
    return ids({.files = {folder.write("shapes.csv", text)}, .dtype = DType::f32});
}

std::string sweep_to(int count) {
    std::string values = "1";
    for (int value = 2; value <= count; ++value) values += fmt::format("|{}", value);
    return values;
}

TEST_CASE("values, dtypes and layouts are swept") {
    CHECK(ids({.specifications = {"BOX N=2"}}) ==
          Strings{"box/n2/f16/first", "box/n2/f16/last", "box/n2/f32/first", "box/n2/f32/last"});
    CHECK(f32_ids({"line n=1|2 c=1|3"}) ==
          Strings{"line/n1/f32", "line/n2/f32", "line/n1-c3/f32", "line/n2-c3/f32"});
    CHECK(f32_ids({"box|line n=1 layout=last", "line n=9 dtype=f16"}) ==
          Strings{"box/n1/f32/last", "line/n1/f32"});
}

TEST_CASE("bad specifications name their cause") {
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"cube n=1", "unknown operation 'cube'; the choices are box, line"},
        {"", "the operation is missing"},
        {"line n", "expected KEY=VALUE, not 'n'"},
        {"line n=1 n=2", "'n' is given twice"},
        {"line n=1 k=2", "has no key 'k'"},
        {"line n=1||2", "has an empty value"},
        {"line n=1|0", "with n=0: n must be at least 1"},
        {"line n=1 dtype=f64", "unknown dtype 'f64'"},
        {"line n=1 dtype=f16", "skipped 1: the dtype is not f32"},
        {"line n=1 name=caf\xe9", "not UTF-8"},
        {"line n=1 name=" + std::string(300, 'a'), "the limit is 120"},
        {fmt::format("line n={0} c={0} eps={0}", sweep_to(1000)), "1000000000 cases in all, and the limit"},
    }));
    CHECK_THROWS_WITH(f32_ids({text}), ContainsSubstring(cause));
}

TEST_CASE("repeats are merged and different cases get different ids") {
    const SelectedCases merged =
        select_cases({.specifications = {"line n=4", "line n=4.0 eps=5e-1"}, .dtype = DType::f16}, toys());
    CHECK(merged.cases.size() == 1);
    CHECK(merged.notes == Strings{"merged 1 repeated case"});
    CHECK(f32_ids({"line n=4", "line n=4 name=a", "line n=4 name=b"}) == Strings{"line/a/f32", "line/b/f32"});
    CHECK(f32_ids({"line n=1|2 c=7 name=a"}) == Strings{"line/a-n1/f32", "line/a-n2/f32"});
    CHECK(f32_ids({"line n=1|2 name=a", "line n=3 name=a-n1", "line n=2 name=a-n2"}) ==
          Strings{"line/a-n1-n1/f32", "line/a-n2/f32", "line/a-n1-n3/f32"});
    CHECK(f32_ids({"line n=1 name=a/b",
                   "line n=2 name=a\x1b"
                   "b",
                   "line n=1 name=.."}) == Strings{"line/a_b-n1/f32", "line/a_b-n2/f32", "line/__/f32"});
    CHECK(f32_ids({"line n=1", "line n=2 name=n1"}) == Strings{"line/n1-n1/f32", "line/n1-n2/f32"});
}

TEST_CASE("CSV is read as spreadsheets and people save it") {
    const std::string text = GENERATE(
        "op,n,eps,name\nline,8,0.25,\nline,9,,\"a, b\"\n", "op;n;eps;name\nline;8;0,25;\nline;9;;a, b",
        "op\tn\teps\tname\nline\t8\t0,25\nline\t9\t\ta, b\n",
        "\xef\xbb\xbfop,n,eps,name\r\nline,8,\"0,25\",\r\nline,9,,\"a, b\"\r\n",
        "op,n,eps,name\rline,8,2.5E-01\rline,9,,\"a, b\"\r",
        " Operation , N,EPS ,Name\n LINE , 8\u00a0,0.25,\n\n,,,\nLine,9.0, , \"a, b\" \n",
        "Layers, \"new\";;;\n;;;\nop;n;eps;name\nline;8;0,25;\nline;9;;a, b\n",
        "sep=:\nop:n:eps:name\nline:8:0,25:\nline:9::a, b\n",
        ",op,n,eps,name,notes,\n0,line,8,0.25,,\"two\nlines\",\n# 5\" wide\n1,line,9,,\"a, b\",,\n",
        "#,op,n,eps,name\n1,line,8,0.25,\n2,line,9,,\"a, b\"\n",
        "line\nop,n,eps\nline,8,0.25\n#line,7\n\xef\xbb\xbfop,n,name\nline,9,\"a, b\"\n",
        "op,n,eps,name,note\nline,8,0.25,\nline,9,,\"a, b\",Operation\n",
        "op,n,eps,name\nline,8,0.25,,\nline,9,,\"a, b\",\n",
        "op,n,eps\nline,8,0.25\nname,n,op\n\"a, b\",9,line\n");
    CAPTURE(text);
    CHECK(file_ids(text) == Strings{"line/n8-eps0.25/f32", "line/a, b/f32"});
}

TEST_CASE("a comma may end a row that has one reading") {
    CHECK(file_ids("op,n,c,dtype\nline,64,768,f32,\n") == Strings{"line/n64-c768/f32"});
}

TEST_CASE("a model's repeats count once, however its path is spelled") {
    const test::Scratch folder;
    const auto file = folder.write("net.csv", "op,n,repeats\nline,1,2\n");
    const SelectedCases selected =
        select_cases({.files = {file, folder.path() / "." / "net.csv"}, .dtype = DType::f32}, toys());
    REQUIRE(selected.cases.size() == 1);
    CHECK(selected.cases[0].problem.models == std::map<std::string, Index>{{"net", 2}});
}

TEST_CASE("a bad file is refused with its line") {
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"title\r\n\r\nop,n,note\r\nline,1,\"a\r\nb\"\r\nline,x\r\n",
         "shapes.csv:6: n must be a whole number"},
        {"op;n\nline;1,024\n", "shapes.csv:2: n is '1,024', which may have a thousands separator"},
        {"op;n;eps\nline;1;1.024\n", "thousands separator"},
        {"op,n,eps\nline,1,0,25\n", "shapes.csv:2: '25' is in column 4"},
        {"op,n,N\nline,1,2\n", "shapes.csv:1: the column 'n' appears twice"},
        {"op,n,name\nline,1,\"a\nline,2,b\n", "shapes.csv:2: a quote is never closed"},
        {"op,n,name\nline,1,a\"b\n", "shapes.csv:2: a quote is out of place"},
        {"op,n\n,1\n", "shapes.csv:2: the operation is missing"},
        {"name,op,n\n#1,line,4\nb,line,5\n", "shapes.csv:2: '#' may start a comment"},
        {"line,4\nop,n\nline,5\n", "shapes.csv:1: this looks like a case, but the header is below it"},
        {"op,n,note\nline,1,\"\nline,2,\"\nline,3,\n", "shapes.csv:2: a quote is never closed before line 3"},
        {",op,n\n0,line,1\nop;n\nline;2\n", "shapes.csv:3: this line has the separator ';'"},
        {"#,op,n\n1,line,1\n2\tline\t2\n", "shapes.csv:3: this line has the separator '\\t'"},
        {"name,op,n\n#1,box|line,4\nb,line,5\n", "shapes.csv:2: '#' may start a comment"},
        {"box|line,4\nop,n\nline,5\n", "shapes.csv:1: this looks like a case"},
        {"op,n,eps,c\nline,1,0,5,\n", "shapes.csv:2: '0,5' may be one number"},
        {"op,n,note\nline,16,384,\n", "shapes.csv:2: '16,384' may be one number"},
        {"op,n,eps,note\nline,4,1,5,\n", "shapes.csv:2: '1,5' may be one number"},
        {"op,n,c\nline,1,024\n", "shapes.csv:2: '1,024' may be one number"},
        {"op,n\n", "has a header and no cases"},
        {"line,1\n", "is not a list of cases"},
        {"\n", "is empty"},
        {std::string("\xff\xfeo\0p\0,\0n\0", 10), "is not UTF-8"},
    }));
    CHECK_THROWS_WITH(file_ids(text), ContainsSubstring(cause));
}

TEST_CASE("another format's skipped problems are reported") {
    Registry registry = toys();
    registry.case_formats.push_back({"log", [](std::string_view text) { return text.starts_with("log"); },
                                     [](const std::filesystem::path&, std::string_view) {
                                         return CaseList{{{{{"op", "line"}, {"n", "3"}}, "log:1"}},
                                                         {{"backward pass", 2}}};
                                     }});
    const test::Scratch folder;
    const SelectedCases selected = select_cases({.files = {folder.write("a.log", "log")}}, registry);
    CHECK(selected.cases.size() == 2);
    CHECK_THAT(selected.notes.at(0), ContainsSubstring("skipped 2: backward pass"));
}

TEST_CASE("random cases are as many as asked for, and follow the seed") {
    const Strings drawn = ids({.random_count = 40, .seed = 1});
    CHECK(std::set(drawn.begin(), drawn.end()).size() == 80);
    CHECK(drawn == ids({.random_count = 40, .seed = 1}));
    CHECK(drawn != ids({.random_count = 40, .seed = 2}));
    CHECK_THROWS_WITH(ids({.random_count = max_cases}), ContainsSubstring("the limit is 100000"));
}

TEST_CASE("every suite is valid, and a build may lack its operations") {
    for (const std::string& suite : suite_names()) {
        CAPTURE(suite);
        CHECK(ids({.suites = {suite}, .specifications = {"line n=1"}}).size() == 2);
        if (!read_suite(suite, test::registry()).requests.empty())
            CHECK_NOTHROW(select_cases({.suites = {suite}}, test::registry()));
    }
    CHECK_THROWS_WITH(ids({.suites = {"quick"}}), ContainsSubstring("unknown suite 'quick'"));
}

TEST_CASE("filters match case ids and result ids") {
    const auto selects = [](const Filter& filter) {
        return filter.selects("box/a[1]/f16/last", "hip.tiled");
    };
    CHECK(selects({}));
    CHECK(selects({.include = {"line*", "box*last"}}));
    CHECK(selects({.include = {"*/hip.*"}}));
    CHECK(selects({.include = {"box/a[1]/f16/last/hip.tiled"}}));
    CHECK_FALSE(selects({.include = {"box"}}));
    CHECK_FALSE(selects({.include = {"box*"}, .exclude = {"*tiled"}}));
}

TEST_CASE("shards split the cases evenly, in any order") {
    const SelectedCases selected = select_cases(
        {.specifications = {fmt::format("line n={} c=10000000", sweep_to(40))}, .dtype = DType::f32}, toys());
    std::vector<const Case*> cases;
    cases.reserve(selected.cases.size());
    for (const SelectedCase& each : selected.cases) cases.push_back(&each.problem);
    const std::vector<const Case*> reversed(cases.rbegin(), cases.rend());

    std::multiset<const Case*> covered;
    std::vector<double> loads(3);
    for (int index = 1; index <= 3; ++index) {
        const Shard shard = parse_shard(fmt::format("{}/3", index));
        std::set<const Case*> members;
        for (const std::size_t position : shard_members(cases, shard)) members.insert(cases[position]);
        for (const std::size_t position : shard_members(reversed, shard))
            CHECK(members.contains(reversed[position]));
        for (const Case* member : members) loads[index - 1] += member->bytes();
        covered.insert(members.begin(), members.end());
    }
    CHECK(covered == std::multiset(cases.begin(), cases.end()));
    CHECK(std::ranges::max(loads) < 1.05 * std::ranges::min(loads));
    for (const char* text : {"0/3", "4/3", "1/0", "3", "a/b"}) CHECK_THROWS(parse_shard(text));
}

}  // namespace
}  // namespace nnbench
