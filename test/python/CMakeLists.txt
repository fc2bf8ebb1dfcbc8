# Each test_NAME.py is one module of unittest cases for the Python package, as this build has laid it out.
if(NOT TARGET tilec_python OR CMAKE_C_FLAGS MATCHES "-fsanitize") # an ordinary Python cannot load sanitized code
    return()
endif()
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module STEM stem)
    string(REPLACE test_ python_ name ${stem})
    add_test(NAME ${name} COMMAND ${TILEC_PYTHON} -m unittest ${stem} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                         "PYTHONPATH=${PROJECT_BINARY_DIR}/python;STAND_IN=$<TARGET_FILE:stand_in>;TILEC=$<TARGET_FILE:tilec_command>")
endforeach()
