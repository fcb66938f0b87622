#include "harness/backends/devices.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "harness/backends/hip/discovery.hpp"
#include "harness/backends/vulkan/discovery.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

bool is_same_card(const DeviceInfo& one, const DeviceInfo& other) {
    return one.uuid == other.uuid || (!one.pci_address.empty() && one.pci_address == other.pci_address);
}

std::string device_list(const Machine& machine) {
    std::vector<std::string> lines;
    lines.reserve(machine.devices.size());
    for (const Device& device : machine.devices)
        lines.push_back(fmt::format("{} ({})", device.index, device.name));
    return fmt::to_string(fmt::join(lines, ", "));
}

}  // namespace

const Adapter* Device::adapter(Api api) const {
    const auto found =
        std::ranges::find(adapters, api, [](const Adapter& adapter) { return adapter.info.api; });
    return found == adapters.end() ? nullptr : &*found;
}

Machine find_devices() {
    Discovery all = discover_vulkan();
    Discovery hip = discover_hip();
    std::ranges::move(hip.adapters, std::back_inserter(all.adapters));
    std::ranges::move(hip.absences, std::back_inserter(all.absences));
    return group_adapters(std::move(all));
}

Machine group_adapters(Discovery discovery) {
    Machine machine{.absences = std::move(discovery.absences)};
    for (Adapter& adapter : discovery.adapters) {
        const auto card = std::ranges::find_if(machine.devices, [&](const Device& device) {
            return device.adapter(adapter.info.api) == nullptr &&
                   is_same_card(device.adapters.front().info, adapter.info);
        });
        if (card == machine.devices.end()) {
            machine.devices.push_back({.name = adapter.info.name, .adapters = {adapter}});
            continue;
        }
        // Vulkan does not tell the size of the cache.
        for (Adapter& other : card->adapters)
            other.info.cache_bytes = std::max(other.info.cache_bytes, adapter.info.cache_bytes);
        card->adapters.push_back(std::move(adapter));
    }
    std::ranges::stable_sort(machine.devices, {}, &Device::is_cpu);

    std::map<std::string, int> seen;
    for (int index = 0; Device& device : machine.devices) {
        device.index = index++;
        if (const int copy = ++seen[device.name]; copy > 1) device.name += fmt::format(" #{}", copy);
    }
    return machine;
}

std::vector<const Device*> select_devices(const Machine& machine, std::string_view choice) {
    if (machine.devices.empty()) {
        throw RequestError(fmt::format("no device was found:\n  {}", fmt::join(machine.absences, "\n  ")));
    }
    const Device& first = machine.devices.front();
    if (choice.empty()) return {&first};

    const std::string wanted = lowercase(choice);
    const bool is_number = wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos;
    std::vector<const Device*> chosen;
    for (const Device& device : machine.devices) {
        if (wanted == "all") {
            if (device.is_cpu() == first.is_cpu()) chosen.push_back(&device);
        } else if (is_number ? device.index == std::stoi(wanted) : lowercase(device.name).contains(wanted)) {
            return {&device};
        }
    }
    if (chosen.empty())
        throw RequestError(fmt::format("no device matches '{}'; there is {}", choice, device_list(machine)));
    return chosen;
}

}  // namespace nnbench
