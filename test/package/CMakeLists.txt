# What a user gets: the installed tree, the fetched source, the packages, and generated C.
find_library(TILEC_OTHER_LLVM NAMES LLVM-22 LLVM HINTS ${TILEC_LLVM_BIN_DIR}/../lib)
file(GENERATE OUTPUT build.json CONTENT "{
    \"source\": \"${PROJECT_SOURCE_DIR}\", \"build\": \"${PROJECT_BINARY_DIR}\", \"tilec\": \"$<TARGET_FILE:tilec_command>\",
    \"cmake\": \"${CMAKE_COMMAND}\", \"cpack\": \"${CMAKE_CPACK_COMMAND}\",
    \"cc\": \"${CMAKE_C_COMPILER}\", \"cxx\": \"${CMAKE_CXX_COMPILER}\", \"c_flags\": \"${CMAKE_C_FLAGS}\",
    \"lib\": \"${CMAKE_INSTALL_LIBDIR}\", \"stand_in\": \"$<TARGET_FILE:stand_in>\",
    \"other_llvm\": \"${TILEC_OTHER_LLVM}\",
    \"TILEC_SHARED_LLVM\": \"$<BOOL:${TILEC_SHARED_LLVM}>\", \"TILEC_LLVM_CONFIG\": \"${TILEC_LLVM_CONFIG}\",
    \"TILEC_CUDA_INCLUDE_DIR\": \"${TILEC_CUDA_INCLUDE_DIR}\", \"TILEC_LIBDEVICE\": \"${TILEC_LIBDEVICE}\",
    \"TILEC_PTXAS\": \"${TILEC_PTXAS}\"
}")

foreach(case IN ITEMS Installed Fetched Generated)
    string(TOLOWER package_${case} name)
    add_test(NAME ${name} COMMAND ${TILEC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py ${case})
endforeach()

set(environment TILEC=$<TARGET_FILE:tilec_command> STAND_IN_DRIVER=$<TARGET_FILE:stand_in> CC=${CMAKE_C_COMPILER}
                CXX=${CMAKE_CXX_COMPILER} "CFLAGS=${CMAKE_C_FLAGS}" CUDA_INCLUDE=${TILEC_CUDA_INCLUDE_DIR}
                PYTHONPATH=${PROJECT_SOURCE_DIR}/test/cli:${PROJECT_BINARY_DIR}/python)
foreach(name IN ITEMS launcher bundle)
    add_test(NAME package_${name} COMMAND ${TILEC_PYTHON} -B -m unittest test_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(package_${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

set(CUDAToolkit_ROOT ${TILEC_CUDA_INCLUDE_DIR}/..)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/host ${PROJECT_BINARY_DIR}/examples)

# Linked against the stand-in only for its names: with no search path of its own, it runs on the machine's driver.
add_executable(first_call ${PROJECT_SOURCE_DIR}/bench/first_call.c)
target_link_libraries(first_call PRIVATE tilec_core stand_in)
set_target_properties(first_call PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
