#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/suggestion.h"

static const OptionInfo OPTIONS[OPTION_COUNT] = {
#define OPTION(identifier, name, letter, operand, help) {"--" name, letter, operand, help},
#include "cli/options.def"
#undef OPTION
};

const OptionInfo *option_info(Option option) {
    return &OPTIONS[option];
}

// What getopt_long gives for an operand, and for the long spelling of the first option.
enum { OPERAND = 1, FIRST_LONG = 256 };

static bool is_in(OptionSet set, Option option) {
    return set >> option & 1;
}

static const struct option *long_spellings(Job *job) {
    struct option *spellings = NEW_ARRAY(job, struct option, OPTION_COUNT + 1);
    for (Option option = 0; option < OPTION_COUNT; option++)
        spellings[option] = (struct option){.name = OPTIONS[option].name + strlen("--"),
                                            .has_arg = OPTIONS[option].operand ? required_argument : no_argument,
                                            .val = FIRST_LONG + (int)option};
    return spellings;
}

// The first two letters ask for operands in their order, and for no messages.
static const char *short_spellings(Job *job) {
    Text letters = {.job = job};
    text_add(&letters, "-:");
    for (Option option = 0; option < OPTION_COUNT; option++)
        if (OPTIONS[option].letter)
            text_printf(&letters, "%c%s", OPTIONS[option].letter, OPTIONS[option].operand ? ":" : "");
    return text_string(&letters);
}

// getopt_long also takes any unambiguous prefix, which the next new option could break, or turn into another one.
static Option option_spelt(Job *job, OptionSet accepted, int code, const char *spelling) {
    Suggestion suggestion = {.misspelt = spelling};
    for (Option option = 0; option < OPTION_COUNT; option++) {
        bool is_long = code == FIRST_LONG + (int)option && strcmp(spelling, OPTIONS[option].name) == 0;
        bool matches = is_long || (code && code == OPTIONS[option].letter);
        if (matches && is_in(accepted, option))
            return option;
        if (matches)
            job_fail(job, STATUS_USAGE, "%s is not an option of this command", spelling);
        if (is_in(accepted, option))
            suggestion_consider(&suggestion, OPTIONS[option].name);
    }
    job_fail(job, STATUS_USAGE, "there is no option %s%s", spelling, suggestion_text(job, &suggestion));
}

// Where one would replace the other: any two values of most options, and two -D of one name.
static bool conflict(const Options *options, Option option, const char *earlier, const char *later) {
    if (option == OPTION_DEFINE)
        return strcmp(earlier, later) != 0 && strncmp(earlier, later, strcspn(earlier, "=") + 1) == 0;
    return !is_in(options->repeatable, option) && strcmp(earlier, later) != 0;
}

static void add_option(Options *options, Option option, const char *spelling, const char *value) {
    Strings *given = &options->given[option];
    if (OPTIONS[option].operand && !*value)
        job_fail(options->job, STATUS_USAGE, "the value of %s is empty", spelling);
    for (int i = 0; i < given->count; i++)
        if (conflict(options, option, given->items[i], value))
            job_fail(options->job, STATUS_USAGE, "%s is given twice, as '%s' and as '%s'; keep one", spelling,
                     given->items[i], value);
    PUSH(options->job, *given, value);
}

// `result` is what getopt_long made of `word`.
static void take_option(Options *options, int result, const char *word) {
    Job *job = options->job;
    bool is_faulty = result == '?' || result == ':', is_long = word[1] == '-';
    int code = is_faulty ? optopt : result;
    const char *spelling = is_long ? job_copy(job, word, strcspn(word, "=")) : job_format(job, "-%c", code);
    Option option = option_spelt(job, options->accepted, code, spelling);
    const char *operand = OPTIONS[option].operand;
    if (result == '?')
        job_fail(job, STATUS_USAGE, "%s takes no value", spelling);
    bool is_apart = strcmp(word, spelling) == 0;
    if (operand && (is_faulty || (is_apart && strncmp(optarg, "--", 2) == 0)))
        job_fail(job, STATUS_USAGE, "%s needs a value: %s %s", spelling, spelling, operand);
    bool has_equals = operand && !is_long && !is_apart && *optarg == '='; // as in -k=add
    add_option(options, option, spelling, operand ? optarg + has_equals : "");
}

const Options *options_parse(Job *job, OptionSet accepted, OptionSet repeatable, int count, char *const *words) {
    Options *options = NEW(job, Options);
    options->job = job;
    options->accepted = accepted;
    options->repeatable = repeatable;
    const struct option *longs = long_spellings(job);
    const char *shorts = short_spellings(job);
    optind = 0; // which starts afresh, at the second word
    for (int at = 1, result; (result = getopt_long(count, words, shorts, longs, NULL)) != -1; at = optind) {
        if (result == OPERAND)
            PUSH(job, options->operands, optarg);
        else
            take_option(options, result, words[at]);
    }
    for (int i = optind; i < count; i++)
        PUSH(job, options->operands, words[i]);
    return options;
}

void options_have_no_effect(const Options *options, OptionSet set, const char *when) {
    static OptionSet named;
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!is_in(set & ~named, option) || !options->given[option].count)
            continue;
        named |= (OptionSet)1 << option;
        char letter = OPTIONS[option].letter;
        fflush(stdout);
        fprintf(stderr, "tilec: note: %s has no effect %s\n",
                letter ? job_format(options->job, "-%c (%s)", letter, OPTIONS[option].name) : OPTIONS[option].name,
                when);
    }
}

bool strings_have(Strings strings, const char *string) {
    for (int i = 0; i < strings.count; i++)
        if (strcmp(strings.items[i], string) == 0)
            return true;
    return false;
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

void options_describe(Text *out, OptionSet options, OptionSet repeatable) {
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!is_in(options, option))
            continue;
        char letter = OPTIONS[option].letter;
        const char *operand = OPTIONS[option].operand;
        const char *spelling = job_format(out->job, "%s%s %s", letter ? job_format(out->job, "-%c, ", letter) : "",
                                          OPTIONS[option].name, operand ? operand : "");
        text_printf(out, "  %-24s %s%s\n", spelling, OPTIONS[option].help,
                    is_in(repeatable, option) ? "; may be repeated" : "");
    }
}
