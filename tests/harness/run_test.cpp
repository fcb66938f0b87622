#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <unistd.h>

#include "harness/core/error.hpp"
#include "harness/io/shell.hpp"
#include "harness/run/reproduction.hpp"
#include "harness/run/schedule.hpp"
#include "harness/run/shrink.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("one card seen through two APIs is one device, and GPUs come first") {
    const Machine machine =
        group_adapters({.adapters = {{{.name = "Soft", .uuid = "0", .is_cpu = true}},
                                     {{.name = "Card", .uuid = "a"}},
                                     {{.name = "Card", .uuid = "b", .pci_address = "0000:02:00"}},
                                     {{.api = Api::hip, .uuid = "c", .pci_address = "0000:02:00"}},
                                     {{.api = Api::hip, .uuid = "a", .cache_bytes = 50}}}});
    REQUIRE(machine.devices.size() == 3);
    CHECK(machine.devices[0].adapter(Api::hip)->info.uuid == "a");
    CHECK(machine.devices[0].adapter(Api::vulkan)->info.cache_bytes == 50);
    CHECK(machine.devices[1].adapter(Api::hip)->info.uuid == "c");
    CHECK(machine.devices[1].name == "Card #2");
    CHECK(machine.devices[2].adapter(Api::hip) == nullptr);

    CHECK(select_devices(machine, "").front()->index == 0);
    CHECK(select_devices(machine, "1").front()->index == 1);
    CHECK(select_devices(machine, "SOFT").front()->index == 2);
    CHECK(select_devices(machine, "all").size() == 2);
    CHECK_THROWS_WITH(select_devices(machine, "3"), ContainsSubstring("1 (Card #2)"));
    CHECK_THROWS_WITH(select_devices({.absences = {"no driver"}}, ""), ContainsSubstring("no driver"));
}

TEST_CASE("a failing case shrinks to the cause") {
    const Case failing = test::parse_case("conv2d n=7 c=48 k=100 size=56x37 filter=3 stride=2 pad=1 bias=1");
    const auto has_tail = [](const Case& problem) {
        return problem.size("k") > 32 && problem.size("k") % 32 != 0;
    };
    const Case smallest = shrink(failing, has_tail, std::chrono::seconds(10));
    CHECK(smallest.specification() == "conv2d n=1 c=1 k=33 size=1 filter=1 dtype=f32 layout=last");
    CHECK(shrink(failing, has_tail, std::chrono::seconds(-1)).parameters == failing.parameters);
}

TEST_CASE("a case must fit the host with its references and its second step") {
    const Index memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
    const auto misfit = [](Index count) {
        return find_misfit(test::parse_case("adam count=" + std::to_string(count)),
                           {.memory_bytes = max_index, .max_buffer_bytes = max_index}, false);
    };
    // The tensors take 16 bytes an element, and checking them 60, or 132 with full references.
    CHECK_THAT(misfit(memory / 55).value_or(""), ContainsSubstring("of the host's"));
    CHECK_FALSE(misfit(memory / 200));
}

TEST_CASE("a printed command keeps each word whole") {
    CHECK(shell_command(std::vector<std::string>{"nnbench", "a b", "it's", "$(x)", "", "--seed"}) ==
          R"(nnbench 'a b' 'it'\''s' '$(x)' '' --seed)");
}

TEST_CASE("messages survive being cut anywhere, and bytes that are not text") {
    const std::string stream = encode(Reply(reply::Refused{"caf\xe9\n"})) + encode(Reply(Limits{1, 2, 3}));
    std::string received;
    std::vector<Reply> items;
    for (const char byte : stream) {
        received += byte;
        if (const auto message = take_message(received)) items.push_back(decode_reply(*message));
    }
    REQUIRE(items.size() == 2);
    CHECK(std::get<reply::Refused>(items[0]).cause == "caf\xe9\n");
    CHECK(std::get<Limits>(items[1]).f16_matrix_tflops == 3);
}

TEST_CASE("every spelling of a number is the same case") {
    CHECK(test::parse_case("adam count=1e3 lr=1E-3 eps=0.00000001").id() ==
          test::parse_case("adam count=1000.0").id());
    CHECK(test::parse_case("adam count=1000 lr=0.002").id() != test::parse_case("adam count=1000").id());
    for (const char* bad : {"count=0", "count=1.5", "count=12abc", "count=nan", "count=1e30", "count=4.000",
                            "count=1 lr=inf"}) {
        CHECK_THROWS_AS(test::parse_case(std::string("adam ") + bad), RequestError);
    }
}

}  // namespace
}  // namespace nnbench
