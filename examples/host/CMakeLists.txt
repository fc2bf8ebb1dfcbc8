# A project of its own, to copy. It uses an installed tilec; -DTILEC_GIT=URL fetches and builds one instead.
cmake_minimum_required(VERSION 3.22)
project(tilec_hosts LANGUAGES C CXX)

if(TILEC_GIT)
    include(FetchContent)
    FetchContent_Declare(tilec GIT_REPOSITORY ${TILEC_GIT} GIT_TAG main)
    FetchContent_MakeAvailable(tilec)
elseif(NOT TARGET tilec::tilec)
    find_package(tilec REQUIRED)
endif()

add_executable(minimal minimal.c)
target_link_libraries(minimal PRIVATE tilec::tilec)

find_package(Threads REQUIRED)
add_executable(server server.c)
target_link_libraries(server PRIVATE tilec::tilec Threads::Threads)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
    add_executable(graph graph.cpp)
    target_link_libraries(graph PRIVATE tilec::tilec CUDA::cudart_static)
endif()
