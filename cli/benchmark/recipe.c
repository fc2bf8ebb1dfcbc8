#include "cli/benchmark/recipe.h"

#include <ctype.h>
#include <string.h>

#include "support/files.h"

static const char *trimmed(Job *job, const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return job_copy(job, start, (size_t)(end - start));
}

// The first of `wanted` outside brackets and quotes, else the end.
static const char *find_outside_brackets(const char *text, const char *wanted) {
    int depth = 0;
    char quote = 0;
    for (; *text && (quote || depth > 0 || !strchr(wanted, *text)); text++) {
        if (quote)
            quote = *text == quote ? 0 : quote;
        else if (*text == '\'' || *text == '"')
            quote = *text;
        else
            depth += (*text == '(') - (*text == ')');
    }
    return text;
}

Strings split_outside_brackets(Job *job, const char *text, char separator) {
    Strings pieces = {0};
    for (const char *end = NULL; !end || *end; text = end + 1) {
        end = find_outside_brackets(text, (const char[]){separator, 0});
        PUSH(job, pieces, trimmed(job, text, end));
    }
    return pieces;
}

Settings settings_parse(Job *job, const char *text) {
    Settings settings = {0};
    Strings pieces = *text ? split_outside_brackets(job, text, ',') : (Strings){0};
    for (int i = 0; i < pieces.count; i++) {
        const char *piece = pieces.items[i], *equals = find_outside_brackets(piece, "=");
        Setting setting = {NULL, piece};
        if (*equals)
            setting = (Setting){trimmed(job, piece, equals), trimmed(job, equals + 1, strchr(piece, 0))};
        if (!*setting.text || (setting.name && !*setting.name))
            job_fail(job, STATUS_USAGE, "in '%s': a name or a value is missing", text);
        PUSH(job, settings, setting);
    }
    return settings;
}

const char *settings_find(const Settings *settings, const char *name) {
    for (int i = settings->count - 1; i >= 0; i--)
        if (settings->items[i].name && strcmp(settings->items[i].name, name) == 0)
            return settings->items[i].text;
    return NULL;
}

void recipe_add_steps(Job *job, Recipe *recipe, const char *text) {
    Strings pieces = split_outside_brackets(job, text, ';');
    for (int i = 0; i < pieces.count; i++) {
        const char *piece = pieces.items[i], *open = strchrnul(piece, '('), *end = strchr(piece, 0);
        StepText step = {.callee = trimmed(job, piece, open)};
        if (!*step.callee || (*open && end[-1] != ')'))
            job_fail(job, STATUS_USAGE, "in '%s': a step is NAME or NAME(...), not '%s'", text, piece);
        if (*open)
            step.settings = settings_parse(job, trimmed(job, open + 1, end - 1));
        PUSH(job, recipe->steps, step);
    }
}

Recipe recipe_parse(Job *job, const char *text) {
    Recipe recipe = {0};
    const char *start = text, *mark = find_outside_brackets(text, "=|");
    if (*mark == '=') {
        recipe.label = trimmed(job, text, mark);
        start = mark + 1;
    }
    const char *bar = find_outside_brackets(start, "|"), *steps = trimmed(job, start, bar);
    recipe.command = *bar ? trimmed(job, bar + 1, strchr(bar, 0)) : NULL;
    if (recipe.command && !*recipe.command)
        job_fail(job, STATUS_USAGE, "in '%s': a command must follow the bar", text);
    if (*steps || !recipe.command)
        recipe_add_steps(job, &recipe, steps);
    if (!recipe.label || !*recipe.label)
        recipe.label = recipe.command || !recipe.steps.count ? "outside" : path_last_part(recipe.steps.items[0].callee);
    return recipe;
}
