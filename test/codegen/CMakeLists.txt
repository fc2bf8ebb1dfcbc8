# Each kernel here is one test: see ../file_check.sh.
file_check_tests(codegen)
