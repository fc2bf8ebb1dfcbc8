// Python's expressions over a case's integer arguments, as C that the launcher evaluates: its grid, and what its
// heuristics must give. They have the functions of a VALUE, and Python's conditions.
#ifndef TILEC_RUNTIME_BUNDLE_FORMULA_H
#define TILEC_RUNTIME_BUNDLE_FORMULA_H

#include "runtime/bundle/bundle.h"

typedef struct Formula {
    const char *members[3]; // more than one for a tuple
    int count;              // zero if the launcher cannot evaluate it
    bool has_names;
} Formula;

// RESIDENT is spelt as a variable `resident`, which only a grid has.
Formula formula_translate(const Bundle *bundle, const Launcher *launcher, const Case *c, const char *text,
                          bool is_grid);

#endif
