// The functions that launch one case each: they pack its parameters, build its tensor maps, and find its grid.
#ifndef TILEC_RUNTIME_BUNDLE_RUNS_H
#define TILEC_RUNTIME_BUNDLE_RUNS_H

#include "runtime/bundle/images.h"

typedef struct Runs {
    Images images;
    Table numbers; // by their text, so that cases share them
    int count;
} Runs;

// Sets the case's `run`, and adds that function if it is new.
void add_run(Text *out, Runs *runs, const Launcher *launcher, Case *c);

#endif
