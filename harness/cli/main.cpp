#include "harness/core/registry.hpp"

int main() {
    return nnbench::builtin_registry().operations.empty() ? 2 : 0;
}
