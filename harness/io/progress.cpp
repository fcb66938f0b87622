#include "harness/io/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace nnbench {

void show_progress(std::size_t number, std::size_t total, std::string_view what) {
    clear_progress();
    if (isatty(STDERR_FILENO) == 0) {
        fmt::print(stderr, "[{}/{}] {}\n", number, total, what);
    } else {
        // A line that wrapped could not be erased.
        fmt::print(stderr, "[{}/{}] {:.60}", number, total, what);
    }
}

void clear_progress() {
    if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K");
}

}  // namespace nnbench
