// What --against, --then and --config say, taken apart.
//
//     RIVAL    = [LABEL "="] [STEPS] ["|" COMMAND]
//     STEPS    = STEP {";" STEP}
//     STEP     = CALLEE ["(" [SETTINGS] ")"]
//     SETTINGS = [NAME "="] VALUE {"," [NAME "="] VALUE}
#ifndef TILEC_CLI_BENCHMARK_RECIPE_H
#define TILEC_CLI_BENCHMARK_RECIPE_H

#include "cli/session.h"

typedef struct Setting {
    const char *name; // null where it is given by position
    const char *text;
} Setting;

typedef LIST(Setting) Settings;

typedef struct StepText {
    const char *callee;
    Settings settings;
    tilec_kernel *kernel; // once it is loaded, with its file
    const char *path;
} StepText;

typedef struct Outside Outside;

typedef struct Recipe {
    const char *label;
    LIST(StepText) steps;
    const char *command; // of an outside program, or null
    Outside *outside;    // once it is started
} Recipe;

Recipe recipe_parse(Job *job, const char *text);
void recipe_add_steps(Job *job, Recipe *recipe, const char *text);
Settings settings_parse(Job *job, const char *text);

// Null if there is none of that name.
const char *settings_find(const Settings *settings, const char *name);

// The trimmed pieces between separators that stand outside brackets and quotes.
Strings split_outside_brackets(Job *job, const char *text, char separator);

#endif
