#include "harness/user/own_operations.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {

void add_user_operations(Registry& registry, std::span<const std::filesystem::path> files) {
    for (const std::filesystem::path& file : files) {
        if (is_python_file(file)) {
            const std::vector<std::string> arguments{"--op", file};
            add_exported_operations(registry, read_declarations(arguments).operations);
            continue;
        }
        auto operation = registry.read_operation(file);
        const auto namesake = std::ranges::find(registry.operations, operation->name(), &Operation::name);
        if (namesake == registry.operations.end()) {
            registry.operations.push_back(std::move(operation));
        } else if ((*namesake)->definition_digest() != operation->definition_digest()) {
            throw RequestError(
                fmt::format("{}: {} is named {} already; give the graph another name", file.string(),
                            is_user_operation(**namesake) ? "another file's graph" : "a built-in operation",
                            operation->name()));
        }
    }
}

void add_exported_operations(Registry& registry, std::span<const ExportedOperation> operations) {
    for (const auto& [file, origin] : operations) {
        try {
            add_user_operations(registry, std::array{std::filesystem::path(file)});
        } catch (const RequestError& error) {
            const std::string_view text = error.what();
            if (!text.starts_with(file)) throw;
            throw RequestError(fmt::format("{}{}", origin, text.substr(file.size())));
        }
    }
}

}  // namespace nnbench
