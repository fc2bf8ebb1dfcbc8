// What a module's host says of its names and objects. A reading may write the answers down, and a module that was
// loaded from such a transcript gives them again with no host.
#ifndef TILEC_RUNTIME_TRANSCRIPT_H
#define TILEC_RUNTIME_TRANSCRIPT_H

#include "runtime/reading.h"

typedef struct Answer {
    const char *question; // `MODULE:NAME`, or such as `getattr(OPERANDS)`; then ` #N` where the N-th answer differs
    tilec_arg value;      // a constant; absent if the host had none
    const char *refusal;  // in place of the value
} Answer;

struct Transcript {
    LIST(const Answer *) answers; // in the order in which they were first given
    Table by_question;
};

// Keeps the first answer to each question. The answer must live as long as the transcript.
void transcript_add(Job *job, Transcript *transcript, const Answer *answer);

// Both are checked, and copied into the reading's job.
Answer answer_name(Reading *reading, const char *module, const char *name);
Answer answer_question(Reading *reading, const char *question, const tilec_arg *operands);

#endif
