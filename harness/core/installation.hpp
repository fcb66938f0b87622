#pragma once

#include <filesystem>
#include <string_view>

namespace nnbench {

std::string_view version();

/// The folder of libnnbench, where the backends' modules lie too.
std::filesystem::path library_folder();

/// The slangc that built the library. It need not exist where the library runs.
std::filesystem::path build_slangc();

}  // namespace nnbench
