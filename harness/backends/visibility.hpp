#pragma once

#include "harness/core/backend.hpp"

// CUDA_VISIBLE_DEVICES and its kin. The vendors' runtimes follow them, and their Vulkan drivers do not.
namespace nnbench {

bool is_same_card(const DeviceInfo& one, const DeviceInfo& other);

/// Whether a variable says that this job has none of the vendor's cards, as "" and "-1" do.
bool hides_every_card(Vendor vendor);

/// Removes the Vulkan adapters of the cards that the variables do not give to this job, with the reasons, and
/// puts the others in the variables' order. `hip` is what the runtimes found.
void keep_visible_cards(Discovery& vulkan, const Discovery& hip);

}  // namespace nnbench
