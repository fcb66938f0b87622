#include "harness/backends/devices.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "harness/backends/hip/discovery.hpp"
#include "harness/backends/installed_gpus.hpp"
#include "harness/backends/visibility.hpp"
#include "harness/backends/vulkan/discovery.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

std::string device_list(const Machine& machine) {
    std::vector<std::string> lines;
    lines.reserve(machine.devices.size());
    for (const Device& device : machine.devices)
        lines.push_back(fmt::format("{} ({})", device.index, device.name));
    return fmt::to_string(fmt::join(lines, ", "));
}

bool has_gpu(const Machine& machine) {
    return !machine.devices.empty() && !machine.devices.front().is_cpu();
}

/// Results from another device would pass for those of the GPU that the user expects.
void refuse_stand_in(const Machine& machine) {
    if (machine.unreachable.empty()) return;
    const std::string other_way =
        machine.devices.empty() ? ""
                                : fmt::format(", or run on {} with --device {}", machine.devices.front().name,
                                              has_gpu(machine) ? "gpu" : "cpu");
    throw RequestError(
        fmt::format("this machine has {}, and no driver reaches it:\n  {}\nRepair its driver{}",
                    machine.unreachable.front(), fmt::join(machine.absences, "\n  "), other_way));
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
    keep_visible_cards(all, hip);
    std::ranges::move(hip.adapters, std::back_inserter(all.adapters));
    std::ranges::move(hip.absences, std::back_inserter(all.absences));
    Machine machine = group_adapters(std::move(all));
    machine.unreachable = unreachable_gpus(machine, "/");
    return machine;
}

std::vector<std::string> unreachable_gpus(const Machine& machine, const std::filesystem::path& root) {
    const auto vendor_of = [](const Device& device) { return device.adapters.front().info.vendor; };
    std::vector<std::string> gpus;
    for (const Vendor vendor : {Vendor::nvidia, Vendor::amd, Vendor::intel}) {
        // Beside a GPU that works, an idle one of AMD's or Intel's is most often part of the processor.
        if (has_gpu(machine) && vendor != Vendor::nvidia) continue;
        if (hides_every_card(vendor) || std::ranges::contains(machine.devices, vendor, vendor_of)) continue;
        std::ranges::move(installed_gpus(vendor, root), std::back_inserter(gpus));
    }
    return gpus;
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
    const std::string wanted = lowercase(choice);
    if (wanted.empty() || wanted == "all" || machine.devices.empty()) refuse_stand_in(machine);
    if (machine.devices.empty()) {
        throw RequestError(fmt::format("no device was found:\n  {}", fmt::join(machine.absences, "\n  ")));
    }
    const Device& first = machine.devices.front();
    if (choice.empty()) return {&first};

    if (wanted == "gpu" || wanted == "cpu") {
        const auto found = std::ranges::find(machine.devices, wanted == "cpu", &Device::is_cpu);
        if (found != machine.devices.end()) return {&*found};
        throw RequestError(fmt::format("--device {}: no {} can be used; there is {}\n  {}", wanted,
                                       wanted == "cpu" ? "CPU device" : "GPU", device_list(machine),
                                       fmt::join(machine.absences, "\n  ")));
    }

    const bool is_number = wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos;
    std::vector<const Device*> chosen;
    for (const Device& device : machine.devices) {
        if (wanted == "all") {
            if (device.is_cpu() == first.is_cpu()) chosen.push_back(&device);
        } else if (is_number ? device.index == std::stoi(wanted) : lowercase(device.name).contains(wanted)) {
            // With its driver gone, a GPU's number falls to the CPU.
            if (is_number && device.is_cpu()) refuse_stand_in(machine);
            return {&device};
        }
    }
    if (chosen.empty())
        throw RequestError(fmt::format("no device matches '{}'; there is {}", choice, device_list(machine)));
    return chosen;
}

}  // namespace nnbench
