# Each test_NAME.py is one module of unittest cases that drive the command.
set(environment TILEC=$<TARGET_FILE:tilec_command> PTXAS=${TILEC_PTXAS} CC=${CMAKE_C_COMPILER}
                PYTHONPATH=${PROJECT_SOURCE_DIR}/bench)
if(NOT CMAKE_BUILD_TYPE STREQUAL Release OR CMAKE_C_FLAGS MATCHES "coverage|-O0")
    list(APPEND environment TILEC_TEST_SLOWDOWN=10)
endif()
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module STEM stem)
    string(REPLACE test_ cli_ name ${stem})
    add_test(NAME ${name} COMMAND ${TILEC_PYTHON} -m unittest ${stem} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
