// The operators and functions of expressions, with Python's meanings.
#ifndef TILEC_SUPPORT_VALUES_FUNCTIONS_H
#define TILEC_SUPPORT_VALUES_FUNCTIONS_H

#include "support/values/values.h"

// An operator or a function, with its operands.
typedef struct Call {
    const Scope *scope;
    const char *text; // the whole expression, for messages
    const char *name;
    const Value *arguments;
    int count;
} Call;

Value apply_operator(const Call *call);
Value apply_function(const Call *call);

#endif
