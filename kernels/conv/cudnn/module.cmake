set(NNBENCH_CUDNN AUTO CACHE STRING "cuDNN 9 as a peer: AUTO, ON (fail if it is not found) or OFF")

set(cudnn_roots $ENV{CUDNN_PATH} ${CUDAToolkit_LIBRARY_DIR}/.. /usr)
find_path(NNBENCH_CUDNN_INCLUDE cudnn_graph.h HINTS ${cudnn_roots}
    PATH_SUFFIXES include include/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
find_library(NNBENCH_CUDNN_LIBRARY libcudnn.so.9 HINTS ${cudnn_roots} PATH_SUFFIXES ${system_library_folders})
nnbench_toolkit_found(found NNBENCH_CUDNN CUDAToolkit_FOUND NNBENCH_CUDNN_INCLUDE NNBENCH_CUDNN_LIBRARY)
if(found)
    # Only its own headers, since they may lie in /usr/include beside another C library's.
    file(GLOB headers RELATIVE ${NNBENCH_CUDNN_INCLUDE} ${NNBENCH_CUDNN_INCLUDE}/cudnn*.h)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/cudnn)
    foreach(header IN LISTS headers)
        file(CREATE_LINK ${NNBENCH_CUDNN_INCLUDE}/${header} ${PROJECT_BINARY_DIR}/cudnn/${header} SYMBOLIC)
    endforeach()
    set(here ${CMAKE_CURRENT_LIST_DIR}/module)
    nnbench_add_module(nnbench-cudnn ${here}/engine.cpp ${here}/graph.cpp ${here}/search.cpp
        ${PROJECT_SOURCE_DIR}/kernels/attention/cudnn/module/attention_graph.cpp)
    target_include_directories(nnbench-cudnn SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/cudnn ${CUDAToolkit_INCLUDE_DIRS})
    nnbench_link_vendor(nnbench-cudnn PRIVATE ${NNBENCH_CUDNN_LIBRARY})
    add_dependencies(nnbench-program nnbench-cudnn)
endif()
