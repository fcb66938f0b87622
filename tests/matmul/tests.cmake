set(test "matmul: the sm_90a product passes on a model of its instructions")
add_test(NAME ${test} COMMAND pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/hopper_test.py)
set(environment NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-hopper-model> NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
    NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>)
set_tests_properties(${test} PROPERTIES LABELS matmul ENVIRONMENT "${environment}")
