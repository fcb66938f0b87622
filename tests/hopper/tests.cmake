add_executable(nnbench-hopper-model ${CMAKE_CURRENT_LIST_DIR}/main.cpp)
nnbench_test_options(nnbench-hopper-model)
target_compile_definitions(nnbench-hopper-model PRIVATE NNBENCH_INSTRUCTION_MODELS="${CMAKE_CURRENT_LIST_DIR}")
add_dependencies(nnbench-hopper-model nnbench-hip-emulator)

set(test "hopper: the sm_90a convolutions and MLPs pass on a model of their instructions")
add_test(NAME ${test} COMMAND pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR}/model_test.py)
set(environment NNBENCH_PROGRAM=$<TARGET_FILE:nnbench-hopper-model> NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
    NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>)
set_tests_properties(${test} PROPERTIES LABELS hopper ENVIRONMENT "${environment}")
