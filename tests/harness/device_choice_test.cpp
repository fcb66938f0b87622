#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/backends/devices.hpp"
#include "harness/backends/visibility.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;
using Uuids = std::vector<std::string>;

/// Sets the variables that choose cards to exactly these, while it lives.
class JobVariables {
public:
    explicit JobVariables(const std::map<std::string, std::string>& values = {}) {
        for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES",
                                 "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
            const char* value = std::getenv(name);
            before_[name] = value != nullptr ? std::optional<std::string>(value) : std::nullopt;
            unsetenv(name);
        }
        for (const auto& [name, value] : values) setenv(name.c_str(), value.c_str(), 1);
    }
    ~JobVariables() {
        for (const auto& [name, value] : before_)
            value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
    JobVariables(const JobVariables&) = delete;
    JobVariables& operator=(const JobVariables&) = delete;

private:
    std::map<std::string, std::optional<std::string>> before_;
};

Adapter card_on_bus(Vendor vendor, int bus, const std::string& name = "Card") {
    return {{.name = name,
             .uuid = fmt::format("{0}{0}ab", bus),
             .pci_address = fmt::format("0000:0{}:00", bus),
             .vendor = vendor}};
}

const Adapter software{{.name = "Soft", .uuid = "cpu", .is_cpu = true}};

Uuids left_by(const std::map<std::string, std::string>& variables, std::vector<Adapter> adapters,
              const Discovery& hip = {}) {
    const JobVariables job(variables);
    Discovery vulkan{.adapters = std::move(adapters)};
    keep_visible_cards(vulkan, hip);
    Uuids uuids;
    for (const Adapter& adapter : vulkan.adapters) uuids.push_back(adapter.info.uuid);
    return uuids;
}

TEST_CASE("Vulkan takes the cards that the vendor's runtime was given, in its order") {
    using enum Vendor;
    const std::vector cards{card_on_bus(nvidia, 1), card_on_bus(nvidia, 2), card_on_bus(nvidia, 3),
                            card_on_bus(amd, 4),    card_on_bus(amd, 5),    software};
    const Discovery hip{.adapters = {cards[2], cards[4]}, .unusable = {cards[0].info}};
    CHECK(left_by({}, cards, hip).size() == 6);
    CHECK(left_by({{"ROCR_VISIBLE_DEVICES", "0"}}, cards, hip) ==
          Uuids{"11ab", "22ab", "33ab", "55ab", "cpu"});
    CHECK(left_by({{"CUDA_VISIBLE_DEVICES", "0,1"}}, cards, hip) == Uuids{"11ab", "33ab", "55ab", "cpu"});
    CHECK(left_by({{"CUDA_VISIBLE_DEVICES", "1,0"}}, {cards[0], cards[1]},
                  {.adapters = {cards[1], cards[0]}}) == Uuids{"22ab", "11ab"});
}

TEST_CASE("with no runtime to ask, the variables are read as it would read them, and never guessed") {
    using enum Vendor;
    const std::vector equal{card_on_bus(nvidia, 3), card_on_bus(nvidia, 1), card_on_bus(nvidia, 2)};
    const auto cuda = [&](const std::string& value) {
        return left_by({{"CUDA_VISIBLE_DEVICES", value}}, equal);
    };
    CHECK(cuda("2,0") == Uuids{"33ab", "11ab"});
    CHECK(cuda("GPU-22-A") == Uuids{"22ab"});
    CHECK(cuda("1,-1,0") == Uuids{"22ab"});
    for (const char* none : {"", "-1", "NoDevFiles", "3"}) CHECK(cuda(none).empty());

    const std::vector mixed{card_on_bus(nvidia, 1, "Slow"), card_on_bus(nvidia, 2, "Fast")};
    CHECK(left_by({{"CUDA_VISIBLE_DEVICES", "0"}}, mixed).empty());
    CHECK(left_by({{"CUDA_VISIBLE_DEVICES", "0"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}, mixed) ==
          Uuids{"11ab"});
    CHECK(left_by({{"HIP_VISIBLE_DEVICES", "-1"}}, {card_on_bus(amd, 1), card_on_bus(nvidia, 2)}) ==
          Uuids{"22ab"});
    CHECK(left_by({{"ROCR_VISIBLE_DEVICES", "0"}}, {card_on_bus(amd, 1)}) == Uuids{"11ab"});
    CHECK(left_by({{"ROCR_VISIBLE_DEVICES", "0"}}, {card_on_bus(amd, 1), card_on_bus(amd, 2)}).empty());
}

/// The /sys and /dev of a machine with one PCI device.
struct SystemFolders {
    SystemFolders(const char* vendor, const char* pci_class, const char* driver) {
        root.write(device + "/vendor", vendor);
        root.write(device + "/class", pci_class);
        if (driver != nullptr) std::filesystem::create_symlink(driver, root.path() / device / "driver");
    }

    [[nodiscard]] std::string chosen(std::string_view choice,
                                     std::vector<Adapter> adapters = {software}) const {
        Machine machine =
            group_adapters({.adapters = std::move(adapters), .absences = {"libEGL.so.1 is missing"}});
        machine.unreachable = unreachable_gpus(machine, root.path());
        return select_devices(machine, choice).front()->name;
    }

    test::Scratch root;
    std::string device = "sys/bus/pci/devices/0000:01:00.0";
};

TEST_CASE("a GPU whose driver does not load is not replaced in silence") {
    const JobVariables job;
    const SystemFolders nvidia("0x10de\n", "0x030200\n", "nvidia");
    nvidia.root.write("dev/nvidia0", "");
    for (const char* choice : {"", "all", "0"}) {
        CHECK_THROWS_WITH(nvidia.chosen(choice), ContainsSubstring("an NVIDIA GPU") &&
                                                     ContainsSubstring("libEGL.so.1 is missing") &&
                                                     ContainsSubstring("--device cpu"));
    }
    CHECK_THROWS_WITH(nvidia.chosen("gpu"),
                      ContainsSubstring("no GPU can be used") && ContainsSubstring("libEGL"));
    CHECK_THROWS_WITH(nvidia.chosen("", {card_on_bus(Vendor::intel, 2)}), ContainsSubstring("--device gpu"));
    CHECK(nvidia.chosen("cpu") == "Soft");
    CHECK(nvidia.chosen("", {software, card_on_bus(Vendor::nvidia, 1)}) == "Card");
    CHECK_THROWS_WITH(SystemFolders("0x1002", "0x120000", nullptr).chosen(""),
                      ContainsSubstring("no kernel driver"));

    const JobVariables without_cards(std::map<std::string, std::string>{{"CUDA_VISIBLE_DEVICES", ""}});
    CHECK(nvidia.chosen("") == "Soft");
}

TEST_CASE("a machine or a container with no GPU of its own runs on the CPU") {
    const JobVariables job;
    CHECK(SystemFolders("0x1a03", "0x030000", nullptr).chosen("") == "Soft");  // A server's console.
    CHECK(SystemFolders("0x8086", "0x020000", nullptr).chosen("") == "Soft");  // A network card.
    CHECK(SystemFolders("0x10de", "0x030200", "vfio-pci").chosen("") == "Soft");

    const SystemFolders amd("0x1002", "0x030000", "amdgpu");
    amd.root.write(amd.device + "/drm/renderD128/dev", "226:128");
    amd.root.write("dev/nvidiactl", "");
    CHECK(amd.chosen("") == "Soft");
    amd.root.write("dev/dri/renderD128", "");
    CHECK_THROWS_WITH(amd.chosen(""), ContainsSubstring("an AMD GPU"));
    CHECK(amd.chosen("", {card_on_bus(Vendor::nvidia, 2)}) == "Card");
}

TEST_CASE("the devices gpu and cpu are chosen by kind, and never by name") {
    const Machine machine =
        group_adapters({.adapters = {software, card_on_bus(Vendor::amd, 1, "APU with CPU")}});
    CHECK(select_devices(machine, "CPU").front()->name == "Soft");
    CHECK(select_devices(machine, "gpu").front()->name == "APU with CPU");
    CHECK_THROWS_WITH(select_devices(group_adapters({.adapters = {card_on_bus(Vendor::amd, 1)}}), "cpu"),
                      ContainsSubstring("no CPU device"));
}

TEST_CASE("the reason why a Vulkan driver did not load is shown") {
    const test::Scratch folder;
    const std::string driver = folder.write(
        "icd.json",
        R"({"file_format_version": "1.0.0", "ICD": {"library_path": "libabsent-driver.so", "api_version": "1.3.0"}})");
    CHECK_THAT(test::run_nnbench(folder, {"devices"}, {{"VK_DRIVER_FILES", driver}}).out,
               ContainsSubstring("libabsent-driver.so"));
}

}  // namespace
}  // namespace nnbench
