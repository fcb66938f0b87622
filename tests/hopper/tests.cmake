add_executable(nnbench-hopper-model ${CMAKE_CURRENT_LIST_DIR}/main.cpp)
nnbench_test_options(nnbench-hopper-model)
target_compile_definitions(nnbench-hopper-model PRIVATE NNBENCH_HOPPER_MODEL="${CMAKE_CURRENT_LIST_DIR}/hopper.hiph")
