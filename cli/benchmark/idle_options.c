#include "cli/benchmark/idle_options.h"

#include <string.h>

#include "cli/benchmark/contest.h"

static void refuse_together(const Options *options, Option first, Option second) {
    if (option_text(options, first) && option_text(options, second))
        job_fail(options->job, STATUS_USAGE, "%s and %s contradict each other; keep one",
                 option_spelling(options->job, first, ""), option_spelling(options->job, second, ""));
}

static void name_idle_timing_options(Session *session, const char *when) {
    OptionSet of_timing = TIMING_OPTIONS | TAKES(ROUNDS) | TAKES(FLOPS) | TAKES(BYTES) | TAKES(RETUNE) | TAKES(NO_TUNE);
    options_have_no_effect(session->options, of_timing, when);
}

void name_idle_bench_options(Session *session, bool compares) {
    const Options *options = session->options;
    refuse_together(options, OPTION_NO_CHECK, OPTION_CHECK);
    refuse_together(options, OPTION_NO_CHECK, OPTION_CHECK_ONLY);
    bool has_gpu = tilec_device_describe(session_device(session))->kind == TILEC_DEVICE_CUDA;
    bool is_timed = contests_are_timed(session);
    if (!is_timed)
        name_idle_timing_options(session, has_gpu ? "with --check-only" : "without a GPU, since nothing is timed");
    if (compares)
        options_have_no_effect(options, TAKES(RUNS), "with a sweep, a rival or a report, which time no compiles");
    if (option_text(options, OPTION_NO_TUNE))
        options_have_no_effect(options, TAKES(RETUNE), "with --no-tune");
    if ((!is_timed || option_text(options, OPTION_NO_TUNE)) && options->given[OPTION_CONFIG].count > 1)
        say("note: only the first --config has an effect, since nothing is tuned");
    if (option_text(options, OPTION_NO_CHECK))
        options_have_no_effect(options, TOLERANCE_OPTIONS, "with --no-check");
    if (!has_gpu && !compares && !option_text(options, OPTION_CHECK))
        options_have_no_effect(options, TOLERANCE_OPTIONS | TAKES(NO_CHECK), "without --check, a rival or a GPU");
}

static bool every_config_sets(const Options *options, const char *name) {
    const Strings *configs = &options->given[OPTION_CONFIG];
    for (int i = 0; i < configs->count; i++) {
        Settings settings = settings_parse(options->job, configs->items[i]);
        if (!settings_find(&settings, name))
            return false;
    }
    return configs->count > 0;
}

void name_replaced_values(const Launch *launch, const Sweep *sweep) {
    const Options *options = launch->bindings.session->options;
    for (int i = 1; i < options->operands.count; i++) {
        const char *operand = options->operands.items[i];
        const char *name = job_copy(launch->job, operand, strcspn(operand, "="));
        if (sweep && sweep_has_name(sweep, name))
            say("note: %s has no effect, since --sweep sets %s", operand, name);
        else if (every_config_sets(options, name))
            say("note: %s has no effect, since every --config sets %s", operand, name);
    }
    for (int i = 0; sweep && i < sweep->axes.count; i++)
        for (int k = 0; k < sweep->axes.items[i].names.count; k++)
            if (every_config_sets(options, sweep->axes.items[i].names.items[k]))
                job_fail(launch->job, STATUS_USAGE, "%s cannot be swept, since every --config sets it",
                         sweep->axes.items[i].names.items[k]);
    if (every_config_sets(options, "num_warps"))
        options_have_no_effect(options, TAKES(NUM_WARPS), "where every --config sets num_warps");
    if (every_config_sets(options, "num_stages"))
        options_have_no_effect(options, TAKES(NUM_STAGES), "where every --config sets num_stages");
}
