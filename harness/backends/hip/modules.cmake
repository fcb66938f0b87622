# The modules that nnbench loads at run time. Each is built if its toolkit is found.
set(NNBENCH_CUDA AUTO CACHE STRING "HIP on NVIDIA: AUTO, ON (fail if CUDA is not found) or OFF")
set(NNBENCH_ROCM AUTO CACHE STRING "HIP on AMD: AUTO, ON (fail if ROCm is not found) or OFF")

set(NNBENCH_HIP_MODULE_DIR ${CMAKE_CURRENT_LIST_DIR}/module)

# nnbench_add_module(NAME SOURCE...) builds lib/NAME.so, beside the library.
function(nnbench_add_module name)
    add_library(${name} MODULE ${ARGN})
    nnbench_compile_options(${name})
    # Hidden, since the platforms' modules define the same names.
    set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    target_link_libraries(${name} PRIVATE nnbench fmt::fmt)
endfunction()

# nnbench_link_vendor(TARGET SCOPE LIBRARY) links a vendor's library. It is looked for in LD_LIBRARY_PATH, then
# where it was at build time. As flags, so that its folder comes last in the run path and stays when installed.
function(nnbench_link_vendor target scope library)
    cmake_path(GET library PARENT_PATH folder)
    target_link_libraries(${target} ${scope} -Wl,${library} -Wl,--enable-new-dtags,-rpath,${folder})
endfunction()

# nnbench_add_hip_module(PLATFORM SOURCE...) builds the backend on the target nnbench-api-PLATFORM.
function(nnbench_add_hip_module platform)
    set(sources backend.cpp executable.cpp kernels.cpp queue.cpp timer.cpp)
    list(TRANSFORM sources PREPEND ${NNBENCH_HIP_MODULE_DIR}/)
    nnbench_add_module(nnbench-hip-${platform} ${sources} ${ARGN})
    target_link_libraries(nnbench-hip-${platform} PRIVATE nnbench-api-${platform})
endfunction()

# nnbench_add_hip_platform(PLATFORM) adds a vendor's module. Its compiler is apart, for machines with no driver.
function(nnbench_add_hip_platform platform)
    add_library(nnbench-toolchain-${platform} OBJECT ${NNBENCH_HIP_MODULE_DIR}/toolchain.cpp)
    nnbench_compile_options(nnbench-toolchain-${platform})
    set_target_properties(nnbench-toolchain-${platform} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
    target_link_libraries(nnbench-toolchain-${platform} PUBLIC nnbench fmt::fmt nnbench-api-${platform} ${CMAKE_DL_LIBS})
    nnbench_add_hip_module(${platform} ${NNBENCH_HIP_MODULE_DIR}/${platform}.cpp)
    target_link_libraries(nnbench-hip-${platform} PRIVATE nnbench-toolchain-${platform})
    nnbench_add_module(nnbench-compiler-${platform} ${NNBENCH_HIP_MODULE_DIR}/compiler_entry.cpp)
    target_link_libraries(nnbench-compiler-${platform} PRIVATE nnbench-toolchain-${platform})
    add_dependencies(nnbench-program nnbench-hip-${platform} nnbench-compiler-${platform})
endfunction()

# nnbench_toolkit_found(OUT OPTION VARIABLE...) says whether the option allows it and every variable was found.
function(nnbench_toolkit_found out option)
    set(${out} OFF PARENT_SCOPE)
    if(NOT ${option})
        return()
    endif()
    foreach(variable IN LISTS ARGN)
        if(${variable})
            continue()
        elseif(${option} STREQUAL "AUTO")
            message(STATUS "${option}: left out, since ${variable} was not found")
            return()
        endif()
        message(FATAL_ERROR "${option} is ${${option}}, but ${variable} was not found")
    endforeach()
    set(${out} ON PARENT_SCOPE)
endfunction()

set(system_library_folders lib64 lib lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

# Tensor maps and clusters need CUDA 12.
if(NNBENCH_CUDA)
    find_package(CUDAToolkit 12 QUIET)
endif()
nnbench_toolkit_found(found NNBENCH_CUDA CUDAToolkit_FOUND CUDA_cuda_driver_LIBRARY CUDA_nvrtc_LIBRARY)
if(found)
    add_library(nnbench-api-cuda INTERFACE)
    target_compile_definitions(nnbench-api-cuda INTERFACE NNBENCH_HIP_API="harness/backends/hip/module/hip_on_cuda.hpp")
    target_include_directories(nnbench-api-cuda SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
    nnbench_link_vendor(nnbench-api-cuda INTERFACE ${CUDA_nvrtc_LIBRARY})
    nnbench_add_hip_platform(cuda)
    target_link_libraries(nnbench-hip-cuda PRIVATE CUDA::cuda_driver)
endif()

# ROCm's own CMake package would bring /usr/include ahead of a conda compiler's C library.
set(rocm_roots $ENV{ROCM_PATH} /opt/rocm /usr)
find_path(NNBENCH_ROCM_INCLUDE hip/hiprtc.h HINTS ${rocm_roots} PATH_SUFFIXES include)
find_library(NNBENCH_ROCM_LIBRARY amdhip64 HINTS ${rocm_roots} PATH_SUFFIXES ${system_library_folders})
# Before ROCm 5.3 hipRTC is part of libamdhip64.
find_library(NNBENCH_HIPRTC_LIBRARY NAMES hiprtc amdhip64 HINTS ${rocm_roots} PATH_SUFFIXES ${system_library_folders})
nnbench_toolkit_found(found NNBENCH_ROCM NNBENCH_ROCM_INCLUDE NNBENCH_ROCM_LIBRARY)
if(found)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/rocm)
    file(CREATE_LINK ${NNBENCH_ROCM_INCLUDE}/hip ${PROJECT_BINARY_DIR}/rocm/hip SYMBOLIC)
    add_library(nnbench-api-rocm INTERFACE)
    target_compile_definitions(nnbench-api-rocm INTERFACE __HIP_PLATFORM_AMD__)
    target_include_directories(nnbench-api-rocm SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/rocm)
    nnbench_link_vendor(nnbench-api-rocm INTERFACE ${NNBENCH_HIPRTC_LIBRARY})
    nnbench_link_vendor(nnbench-api-rocm INTERFACE ${NNBENCH_ROCM_LIBRARY})
    nnbench_add_hip_platform(rocm)
endif()

# A vendor's library that runs as a kernel declares its own module.
nnbench_glob(module_lists kernels/*module.cmake cases/*module.cmake)
foreach(module_list IN LISTS module_lists)
    include(${PROJECT_SOURCE_DIR}/${module_list})
endforeach()
