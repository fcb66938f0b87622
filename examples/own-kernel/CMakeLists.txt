cmake_minimum_required(VERSION 3.25)
project(own-kernel LANGUAGES CXX)

set(NNBENCH_GIT_URL "" CACHE STRING "Fetch and build nnbench from here, instead of finding an installed one")
set(NNBENCH_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")

if(NNBENCH_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(nnbench GIT_REPOSITORY ${NNBENCH_GIT_URL} GIT_TAG ${NNBENCH_GIT_TAG})
    FetchContent_MakeAvailable(nnbench)
else()
    find_package(nnbench 0.1 REQUIRED)
endif()

add_executable(own-bench main.cpp)
target_link_libraries(own-bench PRIVATE nnbench::nnbench)
nnbench_shader_header(own-bench sgd_f16 sgd.slang FLAGS -specialize half)
nnbench_shader_header(own-bench sgd_f32 sgd.slang FLAGS -specialize float)
