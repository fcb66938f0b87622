#pragma once

#include <map>
#include <string>

#include "harness/core/plan.hpp"

namespace nnbench::conv {

/// Makes the plan of another operation work on these buffers, by the names that it has for them.
inline void rename_buffers(Plan& plan, const std::map<std::string, BufferRef>& renames) {
    const auto rename = [&](BufferRef& buffer) {
        if (const auto found = renames.find(buffer.name); found != renames.end())
            buffer = {found->second.name, found->second.offset + buffer.offset};
    };
    for (Step& step : plan.steps) {
        if (auto* fill = std::get_if<Fill>(&step)) {
            rename(fill->buffer);
            continue;
        }
        for (Argument& argument : std::get<Launch>(step).arguments) {
            if (auto* buffer = std::get_if<BufferRef>(&argument)) rename(*buffer);
            if (auto* map = std::get_if<TensorMap>(&argument)) rename(map->buffer);
        }
    }
}

}  // namespace nnbench::conv
