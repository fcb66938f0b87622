# A module, so that only a command that reads a model pays for loading protobuf.
find_package(ONNX 1.18 REQUIRED)
nnbench_glob(onnx_sources cases/onnx/module/*.cpp)
nnbench_add_module(nnbench-onnx ${onnx_sources})
nnbench_unite_folders(nnbench-onnx ${onnx_sources})
target_link_libraries(nnbench-onnx PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
add_dependencies(nnbench-program nnbench-onnx)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # Abseil's inline hash changes with the instruction set, and must agree with protobuf's library.
    target_compile_options(nnbench-onnx PRIVATE -march=x86-64)
endif()
