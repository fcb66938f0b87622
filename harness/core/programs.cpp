#include "harness/core/programs.hpp"

#include <fmt/format.h>

#include "harness/core/embedded.hpp"

namespace nnbench {

Program slang_program(std::string_view stem, std::initializer_list<Index> constants) {
    Program program{.name = fmt::format("{}.spv", stem)};
    program.code = embedded_file(program.name);
    for (const Index constant : constants) program.constants.push_back(static_cast<std::uint32_t>(constant));
    return program;
}

Program slang_program(std::string_view stem, DType dtype, std::initializer_list<Index> constants) {
    return slang_program(fmt::format("{}.{}", stem, to_string(dtype)), constants);
}

Program hip_program(std::string_view path, std::string entry, DType dtype,
                    const std::map<std::string, Index>& sizes) {
    Program program{
        .name = std::string(path), .code = std::string(embedded_file(path)), .entry = std::move(entry)};
    program.defines["T"] = format_of(dtype).source_type;
    for (const auto& [name, value] : sizes) program.defines[name] = std::to_string(value);
    return program;
}

std::array<Index, 3> folded_grid(Index workgroups, const DeviceInfo& device) {
    const Index rows = ceil_div(workgroups, device.max_grid[0]);
    return {ceil_div(workgroups, rows), rows, 1};
}

}  // namespace nnbench
