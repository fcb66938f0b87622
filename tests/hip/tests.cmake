set(here ${CMAKE_CURRENT_LIST_DIR})
# Under the build folder, so that the tests leave the user's cache alone.
set(cache NNBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

# The emulator is a third platform for the backend. It is not installed.
add_library(nnbench-api-emulator INTERFACE)
target_compile_definitions(nnbench-api-emulator INTERFACE NNBENCH_HIP_API="tests/hip/emulator/api.hpp"
    NNBENCH_EMULATOR_COMPILER="${CMAKE_CXX_COMPILER}" NNBENCH_EMULATOR_DIR="${here}/emulator")
target_link_libraries(nnbench-api-emulator INTERFACE reproc++ ${CMAKE_DL_LIBS})
nnbench_add_hip_module(emulator ${here}/emulator/runtime.cpp ${here}/emulator/scheduler.cpp ${here}/emulator/toolchain.cpp)
add_dependencies(test-hip nnbench-hip-emulator)
if(TARGET test-mlp)
    add_dependencies(test-mlp nnbench-hip-emulator)
endif()

add_library(hip-compile-check OBJECT ${here}/compile_check.cpp)
nnbench_test_options(hip-compile-check)

# Sets `test` and `options` for ARCHITECTURE:DTYPE.
macro(describe_compile_check target)
    string(REPLACE ":" " in " test "${target}")
    set(test "hip: every kernel compiles for ${test}")
    string(REPLACE ":" ";--dtype;" options "--architecture;${target}")
endmacro()

# A platform whose compiler is installed must not drop out of the tests unseen.
function(add_compile_checks platform compiler)
    string(TOUPPER NNBENCH_${platform} option)
    find_program(installed ${compiler} NO_CACHE)
    if(TARGET nnbench-toolchain-${platform})
        add_executable(hip-compile-${platform})
        target_link_libraries(hip-compile-${platform} PRIVATE
            hip-compile-check nnbench-toolchain-${platform} test-support Catch2::Catch2)
    endif()
    foreach(target IN LISTS ARGN)
        describe_compile_check(${target})
        if(TARGET hip-compile-${platform})
            add_test(NAME ${test} COMMAND hip-compile-${platform} ${options})
        else()
            add_test(NAME ${test} COMMAND sh -c "echo '${compiler} is installed, but ${option} found no toolkit'; false")
            if(NOT installed OR NOT ${option})
                set_tests_properties(${test} PROPERTIES DISABLED ON)
            endif()
        endif()
        set_tests_properties(${test} PROPERTIES LABELS hip ENVIRONMENT ${cache})
    endforeach()
endfunction()

add_compile_checks(cuda nvcc sm_90a:f16 sm_90a:bf16 sm_90a:f32)
add_compile_checks(rocm hipcc gfx90a:f16 gfx1030:bf16)

# A second hipRTC, beside the one that the module is built with: each release refuses code that another takes.
set(NNBENCH_TEST_ROCM "" CACHE PATH "A ROCm 6.3 or later whose hipRTC must compile every portable kernel too")
if(NNBENCH_TEST_ROCM)
    # hipRTC's interface is stable, so the module's own object serves, and that ROCm need have no headers.
    add_executable(hip-compile-rocm6 $<TARGET_OBJECTS:nnbench-toolchain-rocm>)
    target_link_libraries(hip-compile-rocm6 PRIVATE hip-compile-check test-support Catch2::Catch2)
    target_link_options(hip-compile-rocm6 PRIVATE LINKER:--allow-shlib-undefined)
    nnbench_link_vendor(hip-compile-rocm6 PRIVATE ${NNBENCH_TEST_ROCM}/lib/libhiprtc.so)
    foreach(target gfx942:bf16 gfx1100:f16 gfx1201:f32)
        describe_compile_check(${target})
        add_test(NAME ${test} COMMAND hip-compile-rocm6 ${options})
        set_tests_properties(${test} PROPERTIES LABELS hip ENVIRONMENT "${cache};ROCM_PATH=${NNBENCH_TEST_ROCM}")
    endforeach()
endif()

function(add_emulated_edge dtype wave_size usual_shard)
    nnbench_edge_shards(shards 12 ${usual_shard})
    foreach(shard IN LISTS shards)
        set(test "hip: edge ${shard} passes in ${dtype} on the emulator at wave size ${wave_size}")
        add_test(NAME ${test} COMMAND nnbench-program --device emulator --suite edge --dtype ${dtype} --verify-only
            --shard ${shard} --exclude conv?d-?grad/* --out ${CMAKE_CURRENT_BINARY_DIR}/emulator-${dtype}/${shard})
        set_tests_properties(${test} PROPERTIES LABELS hip COST 200 ENVIRONMENT
            "${cache};NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>;NNBENCH_EMULATOR_WAVE_SIZE=${wave_size}")
    endforeach()
endfunction()

add_emulated_edge(f16 64 1)
add_emulated_edge(f32 32 2)
add_emulated_edge(bf16 32 3)

function(add_emulated_cases test list)
    add_test(NAME ${test} COMMAND nnbench-program --device emulator --cases ${here}/${list}.csv ${ARGN}
        --verify-only --out ${CMAKE_CURRENT_BINARY_DIR}/emulator-${list})
    set_tests_properties(${test} PROPERTIES LABELS hip ENVIRONMENT
        "${cache};NNBENCH_HIP_MODULE=$<TARGET_FILE:nnbench-hip-emulator>")
endfunction()

# Each shape of a convolution's gradient compiles several programs, so a few stand in for their edge cases.
add_emulated_cases("hip: the convolutions' gradients pass on the emulator" gradients)
add_emulated_cases("hip: the direct convolution passes with 64-bit indices, idle threads and a short chunk" direct
    --filter */hip.direct)
