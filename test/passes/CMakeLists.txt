# Each kernel here is one test: see ../file_check.sh.
file_check_tests(passes)

add_test(NAME ir_round_trips COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/round_trip.sh $<TARGET_FILE:tilec_command>
                                     ${PROJECT_SOURCE_DIR}/examples)
