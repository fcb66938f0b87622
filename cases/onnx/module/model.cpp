#include "cases/onnx/module/model.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <onnx/defs/parser.h>
#include <onnx/inliner/inliner.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"

namespace nnbench::onnx_model {
namespace {

bool is_standard(std::string_view domain) {
    return domain.empty() || domain == "ai.onnx";
}

onnx::ModelProto parse(const std::filesystem::path& path) {
    const std::string bytes = read_file(path, std::numeric_limits<int>::max());
    onnx::ModelProto model;
    if (lowercase(path.extension().string()) == ".onnxtxt") {
        constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
        if (bytes.contains('\0')) throw RequestError("it is not ONNX text in UTF-8");
        const auto status = onnx::OnnxParser::Parse(
            model, bytes.c_str() + (bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
        if (!status.IsOK())
            throw RequestError(fmt::format("it is not ONNX text: {:.400}", status.ErrorMessage()));
    } else if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty()) {
        throw RequestError("it is not an ONNX model, or is cut short");
    }
    return model;
}

/// The nodes that there are once functions are inlined, or a number past the limit.
Index count_nodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                  const onnx::ModelProto& model, Index max_nodes, int depth) {
    if (depth > 64) throw RequestError("its functions nest deeper than the limit of 64");
    Index count = 0;
    for (const onnx::NodeProto& node : nodes) {
        const auto called = std::ranges::find_if(model.functions(), [&](const onnx::FunctionProto& function) {
            return function.name() == node.op_type() && function.domain() == node.domain() &&
                   function.overload() == node.overload();
        });
        count += 1 + (called == model.functions().end()
                          ? 0
                          : count_nodes(called->node(), model, max_nodes, depth + 1));
        for (const onnx::AttributeProto& attribute : node.attribute())
            count += count_nodes(attribute.g().node(), model, max_nodes, depth + 1);
        if (count > max_nodes) break;
    }
    return count;
}

}  // namespace

onnx::ModelProto read(const std::filesystem::path& path, Index max_nodes) {
    try {
        onnx::ModelProto model = parse(path);
        if (count_nodes(model.graph().node(), model, max_nodes, 0) > max_nodes)
            throw RequestError(fmt::format("it has more nodes than the limit of {}", max_nodes));
        onnx::inliner::InlineLocalFunctions(model);
        return model;
    } catch (const RequestError&) {
        throw;
    } catch (const std::exception& error) {
        throw RequestError(fmt::format("it is malformed: {:.400}", error.what()));
    }
}

std::string type_of(const onnx::NodeProto& node) {
    return is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

Index opset_among(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
    const auto found = std::ranges::find_if(imports, is_standard, &onnx::OperatorSetIdProto::domain);
    return found == imports.end() ? 0 : found->version();
}

}  // namespace nnbench::onnx_model
