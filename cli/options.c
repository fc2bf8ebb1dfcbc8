#include "cli/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/suggestion.h"

static const struct {
    const char *name;
    char letter;
    const char *operand, *help;
} OPTIONS[OPTION_COUNT] = {
#define OPTION(identifier, name, letter, operand, help) {"--" name, letter, operand, help},
#include "cli/options.def"
#undef OPTION
};

static Option find_option(Job *job, OptionSet accepted, const char *spelling) {
    Suggestion suggestion = {.misspelt = spelling};
    for (Option option = 0; option < OPTION_COUNT; option++) {
        bool matches =
            spelling[1] == '-' ? strcmp(spelling, OPTIONS[option].name) == 0 : spelling[1] == OPTIONS[option].letter;
        bool is_accepted = accepted >> option & 1;
        if (matches && is_accepted)
            return option;
        if (matches)
            job_fail(job, STATUS_USAGE, "%s is not an option of this command", spelling);
        if (is_accepted)
            suggestion_consider(&suggestion, OPTIONS[option].name);
    }
    job_fail(job, STATUS_USAGE, "there is no option %s%s", spelling, suggestion_text(job, &suggestion));
}

// Takes `--name`, `--name VALUE`, `--name=VALUE`, `-x VALUE` or `-xVALUE`, and says how many words that was.
static int parse_option(Options *options, OptionSet accepted, const char *word, const char *next) {
    Job *job = options->job;
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *spelling = job_copy(job, word, length);
    Option option = find_option(job, accepted, spelling);
    const char *attached = word[length] ? word + length + (word[length] == '=') : NULL;
    const char *operand = OPTIONS[option].operand;
    if (attached && !operand)
        job_fail(job, STATUS_USAGE, "%s takes no value", spelling);
    if (operand && !attached && (!next || strncmp(next, "--", 2) == 0))
        job_fail(job, STATUS_USAGE, "%s needs a value: %s %s", spelling, spelling, operand);
    const char *value = !operand ? "" : attached ? attached : next;
    if (operand && !*value)
        job_fail(job, STATUS_USAGE, "the value of %s is empty", spelling);
    PUSH(job, options->given[option], value);
    return operand && !attached ? 2 : 1;
}

const Options *options_parse(Job *job, OptionSet accepted, int count, char *const *words) {
    Options *options = NEW(job, Options);
    options->job = job;
    bool has_ended = false;
    for (int i = 0, taken; i < count; i += taken) {
        taken = 1;
        if (has_ended || words[i][0] != '-' || !words[i][1])
            PUSH(job, options->operands, words[i]);
        else if (strcmp(words[i], "--") == 0)
            has_ended = true;
        else
            taken = parse_option(options, accepted, words[i], i + 1 < count ? words[i + 1] : NULL);
    }
    return options;
}

const char *option_text(const Options *options, Option option) {
    const Strings *given = &options->given[option];
    return given->count ? given->items[given->count - 1] : NULL;
}

static double read_number(const char *text) {
    char *end = NULL;
    double number = strtod(text, &end);
    return *end || !isfinite(number) ? NAN : number;
}

uint64_t option_integer(const Options *options, Option option, uint64_t least, uint64_t most, uint64_t fallback) {
    const char *text = option_text(options, option);
    if (!text)
        return fallback;
    // A long double holds every 64-bit integer, and lets a large one be written as 1e9.
    long double number = isdigit((unsigned char)*text) && !isnan(read_number(text)) ? strtold(text, NULL) : -1;
    if (number < least || number > most || number != floorl(number))
        job_fail(options->job, STATUS_USAGE, "%s needs an integer from %" PRIu64 " to %" PRIu64 ", not '%s'",
                 OPTIONS[option].name, least, most, text);
    return (uint64_t)number;
}

double option_number(const Options *options, Option option, double fallback) {
    const char *text = option_text(options, option);
    if (!text)
        return fallback;
    double number = read_number(text);
    if (isnan(number) || number < 0)
        job_fail(options->job, STATUS_USAGE, "%s needs a number of 0 or more, not '%s'", OPTIONS[option].name, text);
    return number;
}

int word_choice(Job *job, const char *what, const char *word, const char *const *choices) {
    Text all = {.job = job};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(word, choices[i]) == 0)
            return i;
        text_printf(&all, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    job_fail(job, STATUS_USAGE, "%s is %s, not '%s'", what, text_string(&all), word);
}

int option_choice(const Options *options, Option option, const char *const *choices, int fallback) {
    const char *text = option_text(options, option);
    return text ? word_choice(options->job, OPTIONS[option].name, text, choices) : fallback;
}

const char *option_spelling(Job *job, Option option, const char *value) {
    return OPTIONS[option].operand ? job_format(job, "%s=%s", OPTIONS[option].name, value) : OPTIONS[option].name;
}

void options_describe(Text *out, OptionSet options) {
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!(options >> option & 1))
            continue;
        char letter = OPTIONS[option].letter;
        const char *operand = OPTIONS[option].operand;
        const char *spelling = job_format(out->job, "%s%s %s", letter ? job_format(out->job, "-%c, ", letter) : "",
                                          OPTIONS[option].name, operand ? operand : "");
        text_printf(out, "  %-24s %s\n", spelling, OPTIONS[option].help);
    }
}
