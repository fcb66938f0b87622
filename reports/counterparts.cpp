#include "reports/counterparts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/describe.hpp"
#include "reports/device_model.hpp"
#include "reports/ranking.hpp"

namespace nnbench {

Counterparts pair_devices(const ResultSet& old_set, const ResultSet& new_set) {
    Counterparts counterparts;
    std::vector<const DeviceRecord*> unpaired;
    unpaired.reserve(old_set.devices.size());
    for (const DeviceRecord& device : old_set.devices) unpaired.push_back(&device);
    const auto pair_where = [&](const auto& matches) {
        for (const DeviceRecord& device : new_set.devices) {
            const auto found =
                std::ranges::find_if(unpaired, [&](auto* old) { return matches(*old, device); });
            if (found != unpaired.end() && counterparts.emplace(device.name, *found).second)
                unpaired.erase(found);
        }
    };
    using Record = const DeviceRecord&;
    pair_where([](Record old, Record device) { return old.name == device.name; });
    pair_where([](Record old, Record device) { return is_same_model(old.name, device.name); });
    pair_where([](Record old, Record device) { return old.is_cpu == device.is_cpu; });
    pair_where([](Record, Record) { return true; });
    return counterparts;
}

std::vector<std::string> differences(const ResultSet& old_set, const ResultSet& new_set,
                                     const Counterparts& counterparts) {
    std::vector<std::string> warnings;
    for (const auto& [name, old] : counterparts) {
        const DeviceRecord& device = device_named(new_set, name);
        if (!is_same_model(old->name, device.name)) {
            warnings.push_back(fmt::format("Different device: {} → {}.", describe(*old), describe(device)));
        } else if (!old->uuid.empty() && !device.uuid.empty() && old->uuid != device.uuid) {
            warnings.push_back(fmt::format("Different device: another {}.", describe(device)));
        }
        for (const auto& [api, driver] : device.drivers) {
            const auto before = old->drivers.find(api);
            if (before != old->drivers.end() && before->second != driver)
                warnings.push_back(fmt::format("Different {} driver: {} → {}.", api, before->second, driver));
        }
        if (device.is_cpu)
            warnings.push_back(
                fmt::format("{} is a CPU, where only large changes can be told from noise.", name));
    }
    if (old_set.method != new_set.method)
        warnings.push_back(
            fmt::format("Different method: {} → {}.", describe(old_set.method), describe(new_set.method)));
    return warnings;
}

std::vector<std::string> mismatches(const ResultSet& old_set, const ResultSet& new_set,
                                    const Counterparts& counterparts) {
    std::vector<std::string> found;
    const bool is_timed = new_set.method.timed;
    for (const auto& [name, old] : counterparts) {
        const DeviceRecord& device = device_named(new_set, name);
        if (old->is_cpu == device.is_cpu || (old->is_cpu && !is_timed)) continue;
        found.push_back(fmt::format(
            "The baseline ran on {} and this run on {}: a GPU and a CPU cannot be compared. Run both on one "
            "kind of device; see `nnbench devices`.",
            describe(*old), describe(device)));
    }
    if (is_timed && !old_set.method.timed) {
        found.emplace_back(
            "The baseline was not timed, so no slowdown could show. Make it again without --verify-only, or "
            "give this run --verify-only too.");
    } else if (is_timed && old_set.method.cold_cache != new_set.method.cold_cache) {
        found.emplace_back(
            "One run was timed with a hot cache and the other with a cold one. Give --hot to both or to "
            "neither.");
    }
    return found;
}

}  // namespace nnbench
