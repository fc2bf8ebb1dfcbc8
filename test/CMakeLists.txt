find_library(TILEC_CMOCKA cmocka REQUIRED)

# Every test inherits this from CTest, so the very build that ships verifies its IR after each pass.
file(CONFIGURE OUTPUT environment.cmake CONTENT "set(ENV{TILEC_VERIFY} 1)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)
add_test(NAME passes_are_verified COMMAND printenv TILEC_VERIFY)

# Each unit/NAME_test.c is one cmocka program.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tilec_core ${TILEC_CMOCKA})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

# Makes a test of each kernel in the calling folder, whose comments say what to run and what it must print.
find_program(TILEC_FILECHECK NAMES FileCheck FileCheck-22 HINTS ${TILEC_LLVM_BIN_DIR} ${TILEC_LLVM_BIN_DIR}/../libexec/llvm
             REQUIRED)
function(file_check_tests prefix)
    file(GLOB cases CONFIGURE_DEPENDS *.tile *.ir *.layouts)
    foreach(case IN LISTS cases)
        cmake_path(GET case STEM name)
        add_test(NAME ${prefix}_${name} COMMAND bash ${PROJECT_SOURCE_DIR}/test/file_check.sh $<TARGET_FILE:tilec_command>
                 ${TILEC_FILECHECK} "$<$<BOOL:${TILEC_PTXAS}>:${TILEC_PTXAS}>" ${case})
    endforeach()
endfunction()

# A folder of other tests registers them itself.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
