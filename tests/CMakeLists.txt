find_package(Catch2 3 REQUIRED)
include(Catch)

function(nnbench_test_options target)
    nnbench_compile_options(${target})
    # Test code spends its time in the library, so build it quickly instead.
    target_compile_options(${target} PRIVATE -O0)
    target_link_libraries(${target} PRIVATE nnbench nnbench-dependencies Catch2::Catch2)
endfunction()

option(NNBENCH_TEST_ALL "Run every shard of the edge suite on lavapipe and on the emulator" OFF)

# nnbench_edge_shards(OUT COUNT INDEX...) gives those shards as --shard takes them, or all with NNBENCH_TEST_ALL.
function(nnbench_edge_shards out count)
    set(shards)
    foreach(index RANGE 1 ${count})
        if(NNBENCH_TEST_ALL OR index IN_LIST ARGN)
            list(APPEND shards ${index}/${count})
        endif()
    endforeach()
    set(${out} ${shards} PARENT_SCOPE)
endfunction()

nnbench_glob(support tests/support/*.cpp)
list(TRANSFORM support PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(test-support STATIC ${support})
nnbench_test_options(test-support)
target_compile_definitions(test-support PRIVATE
    NNBENCH_PROGRAM="$<TARGET_FILE:nnbench-program>" NNBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The *_test.cpp files under tests/NAME make the program test-NAME, with the CTest label NAME.
nnbench_glob(sources tests/*_test.cpp)
foreach(source IN LISTS sources)
    string(REGEX REPLACE "^tests/([^/]+)/.*" "\\1" area ${source})
    if(NOT TARGET test-${area})
        add_executable(test-${area})
        nnbench_test_options(test-${area})
        target_link_libraries(test-${area} PRIVATE test-support Catch2::Catch2WithMain)
        add_dependencies(test-${area} nnbench-program)
        catch_discover_tests(test-${area} TEST_PREFIX "${area}: " DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${area})
    endif()
    target_sources(test-${area} PRIVATE ${PROJECT_SOURCE_DIR}/${source})
endforeach()

# An interpreter with PyTorch, Triton and pytest. scripts/test names the pinned one.
set(NNBENCH_TEST_PYTHON sh -c [[exec "${NNBENCH_PYTHON:-python3}" "$@"]] python)

# Tests that are not Catch2 programs declare themselves.
nnbench_glob(test_lists tests/*/tests.cmake)
foreach(test_list IN LISTS test_lists)
    include(${PROJECT_SOURCE_DIR}/${test_list})
endforeach()
