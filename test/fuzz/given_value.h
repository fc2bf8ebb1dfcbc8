// A VALUE of the command line as an argument. It stands apart, since the reader's names clash with the IR's.
#ifndef TILEC_TEST_FUZZ_GIVEN_VALUE_H
#define TILEC_TEST_FUZZ_GIVEN_VALUE_H

#include "support/job.h"
#include "tilec.h"

// False if the text is no value.
bool read_given_value(Job *job, const char *text, tilec_arg *arg);

#endif
