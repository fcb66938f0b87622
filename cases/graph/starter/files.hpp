#pragma once

#include "cases/graph/signature.hpp"
#include "cases/graph/starter/writer.hpp"

// The text around a starter's launches.
namespace nnbench::graph::starter {

/// What the source calls the signature's tensors and keys, and the tensors' types in Slang.
struct SourceNames {
    std::vector<std::string> tensors;
    std::vector<std::string> types;
    std::vector<std::string> keys;
};

Starter slang_files(const Signature& signature, const SourceNames& names, const Writer& writer);
Starter triton_file(const Signature& signature, const SourceNames& names, const Writer& writer);

}  // namespace nnbench::graph::starter
