// The names of one launch: a kernel's arguments, and any others that sizes are written in. Each is evaluated when it
// is first needed, so they may refer to one another in any order.
#ifndef TILEC_CLI_BINDINGS_H
#define TILEC_CLI_BINDINGS_H

#include "cli/session.h"
#include "support/values/values.h"

typedef struct Bindings {
    Job *job;
    Session *session;
    tilec_kernel *kernel;
    bool will_launch;
    Table by_name;
    LIST(Binding *) all;
    // RESIDENT, and arguments that decorators choose, are known only once a variant is compiled. Until then they
    // have a stand-in value.
    const tilec_variant_info *compiled;
    bool has_used_stand_in;
} Bindings;

// Replaces any earlier text.
void bindings_set(Bindings *bindings, const char *name, const char *text);
void bindings_fix(Bindings *bindings, const char *name, Value value);
Binding *bindings_find(const Bindings *bindings, const char *name);

// False if nothing was given for the name.
bool bindings_value(Bindings *bindings, const char *name, Value *value);

// `label` goes before the text in messages.
Value bindings_evaluate(Bindings *bindings, const char *label, const char *text);
tilec_grid bindings_axes(Bindings *bindings, const char *label, Axes axes, const char *text);

// The value of `keyword` of @tilec.launch, which must be a positive integer.
int bindings_count(Bindings *bindings, const char *keyword, const char *text);

// Has every name that is not fixed evaluated again.
void bindings_forget_values(Bindings *bindings);

// The same, for another variant's constants and RESIDENT. The buffers stay.
void bindings_adopt(Bindings *bindings, const tilec_variant_info *variant);

// The same texts and fixed values, to be evaluated apart.
Bindings bindings_copy(const Bindings *bindings);

// The names that the texts use, directly or through the texts of others. A text may be null.
Strings bindings_reached(const Bindings *bindings, Strings texts);

// `; did you mean 'NAME'?` among parameters and other names, or nothing.
const char *bindings_suggest(const Bindings *bindings, const char *unknown);

#endif
