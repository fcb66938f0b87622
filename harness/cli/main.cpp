#include "harness/cli/command_line.hpp"

int main(int argc, char** argv) {
    return nnbench::run_command_line(argc, argv, nnbench::builtin_registry());
}
