cmake_minimum_required(VERSION 3.25)
project(nnbench VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Benchmark and verification harness for GPU neural-network kernels")

option(NNBENCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NNBENCH_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
option(NNBENCH_SANITIZE "Build the library with assertions and the address and undefined-behaviour sanitizers" OFF)
set(NNBENCH_CPU "x86-64-v3" CACHE STRING "The -march of the host code; the references need AVX2 and F16C to be quick")
set(NNBENCH_FAMILIES "" CACHE STRING "Build only these operation families, such as conv;norm. Empty means all")

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# A change inside the library need not relink every test.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

include(cmake/dependencies.cmake)
include(cmake/sources.cmake)
include(cmake/embed.cmake)
include(cmake/shaders.cmake)

nnbench_glob(sources harness/*.cpp cases/*.cpp references/*.cpp kernels/*.cpp faults/*.cpp reports/*.cpp apps/*.cpp)
list(FILTER sources EXCLUDE REGEX "/module/|^harness/cli/main\\.cpp$")
add_library(nnbench SHARED ${sources})
add_library(nnbench::nnbench ALIAS nnbench)
nnbench_compile_options(nnbench)
if(NNBENCH_SANITIZE)
    nnbench_sanitize(nnbench)
endif()
nnbench_add_registrations(nnbench ${sources})
nnbench_unite_folders(nnbench ${sources})
target_compile_features(nnbench PUBLIC cxx_std_23)
target_include_directories(nnbench PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/nnbench>)
target_link_libraries(nnbench PRIVATE $<BUILD_INTERFACE:nnbench-dependencies>)

nnbench_glob(shader_lists harness/*shaders.cmake kernels/*shaders.cmake faults/*shaders.cmake apps/*shaders.cmake)
foreach(shader_list IN LISTS shader_lists)
    include(${shader_list})
endforeach()
nnbench_glob(data cases/*.csv harness/*.hip harness/*.hiph kernels/*.hip kernels/*.hiph kernels/*/starter/* faults/*.hip faults/*.hiph apps/*.hip
             examples/manifests/* reports/templates/* harness/user/compilers/*.slang kernels/common/bfloat16.slang)
foreach(file IN LISTS data)
    nnbench_embed(${file} ${PROJECT_SOURCE_DIR}/${file})
endforeach()
nnbench_add_embedded_files(nnbench)

set_source_files_properties(harness/core/installation.cpp PROPERTIES COMPILE_DEFINITIONS
    "NNBENCH_VERSION=\"${PROJECT_VERSION}\";NNBENCH_BUILD_SLANGC=\"${NNBENCH_SLANGC}\"")

add_executable(nnbench-program harness/cli/main.cpp)
nnbench_compile_options(nnbench-program)
set_target_properties(nnbench-program PROPERTIES OUTPUT_NAME nnbench)
target_link_libraries(nnbench-program PRIVATE nnbench)

include(harness/backends/hip/modules.cmake)
include(cmake/python.cmake)
include(cmake/install.cmake)

if(NNBENCH_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
