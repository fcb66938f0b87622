#include "harness/core/embedded.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace nnbench {

std::string_view embedded_file(std::string_view path) {
    const auto files = embedded_files();
    const auto found = std::ranges::find(files, path, &EmbeddedFile::path);
    if (found == files.end()) throw std::out_of_range("no file is embedded as " + std::string(path));
    return found->bytes;
}

}  // namespace nnbench
