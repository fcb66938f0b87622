add_executable(nnbench-mlp-extra ${CMAKE_CURRENT_LIST_DIR}/extra_kernels.cpp)
nnbench_test_options(nnbench-mlp-extra)
target_compile_definitions(nnbench-mlp-extra PRIVATE NNBENCH_INSTRUCTION_MODELS="${PROJECT_SOURCE_DIR}/tests/hopper")
add_dependencies(nnbench-mlp-extra nnbench-hip-emulator)

set(test "mlp: the tensor-core kernels pass on a model of their instructions")
add_test(NAME ${test} COMMAND nnbench-mlp-extra --device emulator --suite edge --verify-only
    --filter mlp*/aligned-32/f16/model.* mlp*/unaligned-33/f16/model.* mlp*/tanh/bf16/model.* mlp*/tiny-tail/f16/model.*
        mlp*/padded-rows/bf16/model.mma
        mlp-infer/aligned-32/f32/model.mma mlp-infer/unaligned-33/f32/model.mma mlp-infer/tanh/f32/model.mma
    --out ${CMAKE_CURRENT_BINARY_DIR}/mlp-model)
set_tests_properties(${test} PROPERTIES LABELS mlp ENVIRONMENT
    "NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")

# A fault that is caught proves nothing if its shader is wrong anyway.
set(test "mlp: the faulty shader passes without its faults")
add_test(NAME ${test} COMMAND nnbench-mlp-extra --suite edge --verify-only --filter mlp*/fault.none --shard 1/3
    --out ${CMAKE_CURRENT_BINARY_DIR}/mlp-control)
set_tests_properties(${test} PROPERTIES LABELS mlp)
