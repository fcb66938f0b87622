#pragma once

#include "tests/support/commands.hpp"

namespace nnbench::test {

/// Writes NAME.toml, the starter SGD kernel with one piece of its manifest replaced.
inline void write_starter(const Scratch& folder, const std::string& name, const std::string& old = "",
                          const std::string& replacement = "") {
    std::filesystem::remove(folder.path() / (name + ".toml"));
    std::filesystem::remove(folder.path() / (name + ".slang"));
    REQUIRE(run_nnbench(folder, {"new", "sgd", name}).status == 0);
    std::string manifest = folder.read(name + ".toml");
    folder.write(name + ".toml", manifest.replace(manifest.find(old), old.size(), replacement));
}

/// An untimed run of small SGD cases on lavapipe.
inline std::vector<std::string> small_run(std::vector<std::string> words,
                                          const std::string& cases = "sgd count=5|6 dtype=f32") {
    words.insert(words.end(), {"--device", "llvmpipe", "--verify-only", "--shrink", "0", "--case", cases});
    return words;
}

}  // namespace nnbench::test
