set(test "attention: the sm_90a kernel passes on a model of its instructions")
add_test(NAME ${test} COMMAND nnbench-hopper-model --device emulator --verify-only --cases ${CMAKE_CURRENT_LIST_DIR}/wgmma.csv
    --filter */packed-heads/*/hip.wgmma */paired-tiles/*/hip.wgmma */split-keys/*/hip.wgmma
    --out ${CMAKE_CURRENT_BINARY_DIR}/attention-model)
set_tests_properties(${test} PROPERTIES LABELS attention ENVIRONMENT
    "NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
