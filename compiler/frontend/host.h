// What the front end's caller gives it: arguments, and the objects of a host that answers questions.
#ifndef TILEC_COMPILER_FRONTEND_HOST_H
#define TILEC_COMPILER_FRONTEND_HOST_H

#include "compiler/frontend/interpreter.h"

// arguments.c

Object tuple_or_call(Reader *r, Object tuple); // see CALL_MARK
Object object_from_argument(Reader *r, const Argument *argument);
Argument argument_from_object(Reader *r, Object object, const char *parameter);

// host.c

// From a tuple that starts with OBJECT_MARK.
Object host_object(Reader *r, const Argument *marked);

// Each gives unbound where the matter is not the host's to decide. A question is spelt as in tilec.h.
Object host_operation(Reader *r, const char *question, const Object *operands, int count);
Object host_attribute(Reader *r, Object object, const char *name);
Object host_call(Reader *r, Object callee, Arguments arguments);

// For an object that has a host's number.
bool host_truth(Reader *r, Object object);
const Sequence *host_items(Reader *r, Object object);
bool host_is_same(Reader *r, Object a, Object b);
const char *host_text(Reader *r, const char *question, Object object, const char *format);

// Alike for objects that the host holds equal.
const char *host_key(Reader *r, Object object);

#endif
