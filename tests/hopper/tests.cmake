add_executable(nnbench-hopper-model ${CMAKE_CURRENT_LIST_DIR}/main.cpp)
nnbench_test_options(nnbench-hopper-model)
target_compile_definitions(nnbench-hopper-model PRIVATE NNBENCH_HOPPER_MODEL="${CMAKE_CURRENT_LIST_DIR}/hopper.hiph")
add_dependencies(nnbench-hopper-model nnbench-hip-emulator)

# Between them: both feeds and stores, each kind of product, every form of packing, resident weights and a split reduction.
set(results
    conv2d/many-workgroups/f16/*/hip.wgmma
    conv2d/many-workgroups/f32/last/hip.wgmma
    conv2d/groups-c16-k32/f32/first/hip.wgmma
    conv2d/aligned-c64-k72-tail/f16/*/hip.wgmma
    conv2d/aligned-c64-k72-tail/f32/last/hip.winograd-f4
    conv2d/groups-c16-k32/f32/*/hip.winograd-f4
    conv2d/aligned-dilation/f16/last/hip.wgmma
    conv2d/long-sum-pointwise/f16/first/hip.wgmma
    conv2d/pad-past-filter/f16/last/hip.wgmma
    conv2d/many-workgroups/f32/*/hip.wgmma-tf32
    conv2d/aligned-c64-k72-tail/f32/last/hip.wgmma-tf32
    conv2d/patch/f16/last/hip.wgmma
    conv3d/depth-1/f32/last/hip.wgmma
    conv3d/patch-whole-image/f32/first/hip.wgmma
    conv3d/stem/f16/*/hip.wgmma
    conv3d/axes-differ-aligned/f16/last/hip.wgmma
    conv3d/unaligned-c31-k34/f16/first/hip.wgmma)
set(test "hopper: the sm_90a convolutions pass on a model of their instructions")
add_test(NAME ${test} COMMAND nnbench-hopper-model --device emulator --suite edge --verify-only --filter ${results}
    --out ${CMAKE_CURRENT_BINARY_DIR}/hopper-model)
set_tests_properties(${test} PROPERTIES LABELS hopper ENVIRONMENT
    "NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
