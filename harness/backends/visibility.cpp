#include "harness/backends/visibility.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

using Cards = std::vector<DeviceInfo>;

/// Those that are set, in the order in which each narrows what the one before has left.
std::vector<const char*> variables_of(Vendor vendor) {
    std::vector<const char*> names;
    if (vendor == Vendor::nvidia) names = {"CUDA_VISIBLE_DEVICES"};
    if (vendor == Vendor::amd) {
        const bool has_own = std::getenv("HIP_VISIBLE_DEVICES") != nullptr;
        names = {"ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                 has_own ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES"};
    }
    std::erase_if(names, [](const char* name) { return std::getenv(name) == nullptr; });
    return names;
}

std::string value_of(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

/// An index, or the hex digits that a UUID starts with.
struct CardName {
    std::optional<std::size_t> index;
    std::string uuid;
};

/// The runtimes stop at the first entry that is neither.
std::vector<CardName> card_names(const char* variable) {
    std::vector<CardName> names;
    const std::string list = lowercase(value_of(variable));
    for (const auto part : std::views::split(list, ',')) {
        const std::string_view entry = trim(std::string_view(part));
        if (std::size_t index = 0; std::from_chars(entry.begin(), entry.end(), index).ec == std::errc()) {
            names.push_back({.index = index});
        } else if (entry.starts_with("gpu-") || entry.starts_with("mig-")) {
            std::erase(names.emplace_back(std::nullopt, std::string(entry.substr(4))).uuid, '-');
        } else {
            break;
        }
    }
    return names;
}

Cards cards_of(const Discovery& discovery, Vendor vendor) {
    Cards all = discovery.unusable;
    for (const Adapter& adapter : discovery.adapters) all.push_back(adapter.info);
    // Two drivers may show one card.
    Cards cards;
    for (DeviceInfo& card : all) {
        const auto is_it = [&](const DeviceInfo& known) { return is_same_card(known, card); };
        if (card.vendor == vendor && std::ranges::none_of(cards, is_it)) cards.push_back(std::move(card));
    }
    return cards;
}

/// CUDA counts from the fastest card, and equals in the order of the bus. ROCm's order cannot be seen from
/// here.
bool is_counted_by_bus(const Cards& cards, Vendor vendor) {
    if (cards.size() <= 1) return true;
    if (vendor != Vendor::nvidia || std::ranges::contains(cards, "", &DeviceInfo::pci_address)) return false;
    return value_of("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
           std::ranges::count(cards, cards.front().name, &DeviceInfo::name) == std::ssize(cards);
}

/// Reads the variables where no runtime has. Nothing if it cannot be told which cards they mean.
std::optional<Cards> named_cards(Cards cards, Vendor vendor) {
    std::ranges::stable_sort(cards, {}, &DeviceInfo::pci_address);
    const bool is_ordered = is_counted_by_bus(cards, vendor);
    for (const char* variable : variables_of(vendor)) {
        Cards kept;
        bool has_guess = false;
        for (const auto& [index, uuid] : card_names(variable)) {
            const auto has_uuid = [&](const DeviceInfo& card) { return card.uuid.starts_with(uuid); };
            const auto card = index ? cards.begin() + static_cast<Index>(std::min(*index, cards.size()))
                                    : std::ranges::find_if(cards, has_uuid);
            if (card == cards.end() || std::ranges::contains(kept, card->uuid, &DeviceInfo::uuid)) break;
            has_guess |= index && !is_ordered;
            kept.push_back(*card);
        }
        if (has_guess && kept.size() < cards.size()) return std::nullopt;
        cards = std::move(kept);
    }
    return cards;
}

void keep_visible_cards_of(Vendor vendor, Discovery& vulkan, const Discovery& hip) {
    std::vector<std::string> settings;
    for (const char* variable : variables_of(vendor))
        settings.push_back(fmt::format("{}={}", variable, value_of(variable)));
    if (settings.empty()) return;
    const Cards from_runtime = cards_of(hip, vendor);
    const auto visible = from_runtime.empty() ? named_cards(cards_of(vulkan, vendor), vendor) : from_runtime;

    std::vector<Adapter>& adapters = vulkan.adapters;
    const auto position = [&](const Adapter& adapter) {
        const auto is_it = [&](const DeviceInfo& card) { return is_same_card(card, adapter.info); };
        return std::ranges::find_if(*visible, is_it) - visible->begin();
    };
    std::erase_if(adapters, [&](const Adapter& adapter) {
        if (adapter.info.vendor != vendor || (visible && position(adapter) < std::ssize(*visible)))
            return false;
        vulkan.absences.push_back(fmt::format(
            "Vulkan leaves out {}: {} {}", adapter.info.name, fmt::join(settings, " "),
            visible ? "hides it"
                    : "counts cards in an order that only HIP knows; unset it and choose with --device"));
        return true;
    });
    // The vendor's adapters change places only among themselves.
    auto own =
        std::views::filter(adapters, [&](const Adapter& adapter) { return adapter.info.vendor == vendor; });
    auto sorted = std::ranges::to<std::vector>(own);
    std::ranges::stable_sort(sorted, {}, position);
    std::ranges::move(sorted, own.begin());
}

}  // namespace

bool is_same_card(const DeviceInfo& one, const DeviceInfo& other) {
    return one.uuid == other.uuid || (!one.pci_address.empty() && one.pci_address == other.pci_address);
}

bool hides_every_card(Vendor vendor) {
    return std::ranges::any_of(variables_of(vendor),
                               [](const char* variable) { return card_names(variable).empty(); });
}

void keep_visible_cards(Discovery& vulkan, const Discovery& hip) {
    for (const Vendor vendor : {Vendor::nvidia, Vendor::amd}) keep_visible_cards_of(vendor, vulkan, hip);
}

}  // namespace nnbench
