# run.py imports the Python package that lies beside the command, so neither may be newer than the other.
if(TARGET tilec_python)
    add_dependencies(tilec_command tilec_python)
endif()

add_test(NAME differential COMMAND ${TILEC_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                                   --tilec $<TARGET_FILE:tilec_command> --count 600 --every-path
                                   --keep ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(differential PROPERTIES PROCESSORS 2)
add_test(NAME differential_runner COMMAND ${TILEC_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/runner_test.py
                                          $<TARGET_FILE:tilec_command>)
