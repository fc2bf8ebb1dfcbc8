#include "cli/benchmark/sweep.h"

#include <string.h>

#include "cli/benchmark/recipe.h"

enum { MAX_POINTS = 10000 };

static int64_t bound(const Launch *model, const char *sweep, const char *text) {
    Bindings none = {.job = model->job, .session = model->bindings.session, .kernel = model->kernel};
    Value value = bindings_evaluate(&none, "--sweep ", text);
    if (!value_is_integer(value) || none.has_used_stand_in || value.integer != (int64_t)value.integer)
        job_fail(model->job, STATUS_USAGE, "in --sweep %s: '%s' is no constant integer", sweep, text);
    return (int64_t)value.integer;
}

// START:STOP[:STEP] or START:STOP:*FACTOR, with STOP included.
static Strings range_values(const Launch *model, const char *sweep, Strings parts) {
    Job *job = model->job;
    const char *step_text = parts.count > 2 ? parts.items[2] : "1";
    bool multiplies = *step_text == '*';
    int64_t start = bound(model, sweep, parts.items[0]), stop = bound(model, sweep, parts.items[1]);
    int64_t step = bound(model, sweep, step_text + multiplies);
    if (parts.count > 3 || stop < start || step < 1 + multiplies || (multiplies && start < 1))
        job_fail(job, STATUS_USAGE, "in --sweep %s: a range is START:STOP:STEP or START:STOP:*FACTOR, and must rise",
                 sweep);
    Strings values = {0};
    for (__int128 at = start; at <= stop && values.count <= MAX_POINTS; at = multiplies ? at * step : at + step)
        PUSH(job, values, job_format(job, "%lld", (long long)at));
    return values;
}

static Axis parse_axis(const Launch *model, const char *text) {
    Job *job = model->job;
    Axis axis = {.names = split_outside_brackets(job, text, '=')};
    const char *values = axis.names.items[--axis.names.count];
    if (!axis.names.count || !*values)
        job_fail(job, STATUS_USAGE, "--sweep needs NAME=VALUES, not '%s'", text);
    Text title = {.job = job};
    for (int i = 0; i < axis.names.count; i++) {
        if (!*axis.names.items[i])
            job_fail(job, STATUS_USAGE, "in --sweep %s: a name is missing", text);
        launch_require_name(model, axis.names.items[i]);
        text_printf(&title, "%s%s", i ? "=" : "", axis.names.items[i]);
    }
    axis.title = text_string(&title);
    axis.values = split_outside_brackets(job, values, ',');
    Strings parts = split_outside_brackets(job, values, ':');
    if (axis.values.count == 1 && parts.count > 1)
        axis.values = range_values(model, text, parts);
    return axis;
}

bool sweep_has_name(const Sweep *sweep, const char *name) {
    for (int i = 0; i < sweep->axes.count; i++)
        if (strings_have(sweep->axes.items[i].names, name))
            return true;
    return false;
}

Sweep sweep_parse(const Launch *model) {
    const Strings *given = &model->bindings.session->options->given[OPTION_SWEEP];
    Sweep sweep = {.point_count = 1};
    for (int i = 0; i < given->count; i++) {
        Axis axis = parse_axis(model, given->items[i]);
        for (int k = 0; k < axis.names.count; k++)
            if (sweep_has_name(&sweep, axis.names.items[k]))
                job_fail(model->job, STATUS_USAGE, "two sweeps set %s; keep one", axis.names.items[k]);
        PUSH(model->job, sweep.axes, axis);
        int64_t points = (int64_t)sweep.point_count * sweep.axes.items[i].values.count;
        if (points > MAX_POINTS)
            job_fail(model->job, STATUS_USAGE, "a sweep may have at most %d points", MAX_POINTS);
        sweep.point_count = (int)points;
    }
    return sweep;
}

const char *sweep_value(const Sweep *sweep, int point, int axis) {
    for (int later = axis + 1; later < sweep->axes.count; later++)
        point /= sweep->axes.items[later].values.count;
    const Strings *values = &sweep->axes.items[axis].values;
    return values->items[point % values->count];
}

const char *sweep_title(Job *job, const Sweep *sweep) {
    Text title = {.job = job};
    for (int i = 0; i < sweep->axes.count; i++)
        text_printf(&title, "%s%s", i ? ", " : "", sweep->axes.items[i].title);
    return text_string(&title);
}

const char *sweep_label(Job *job, const Sweep *sweep, int point) {
    Text label = {.job = job};
    for (int i = 0; i < sweep->axes.count; i++)
        text_printf(&label, "%s%s", i ? ", " : "", sweep_value(sweep, point, i));
    return text_string(&label);
}

Launch *sweep_launch(Job *job, const Sweep *sweep, int point, const Launch *model) {
    Launch *launch = launch_create(model->bindings.session, job, model->kernel, model->request.device);
    for (int i = 0; i < model->bindings.all.count; i++)
        bindings_set(&launch->bindings, model->bindings.all.items[i]->name, model->bindings.all.items[i]->text);
    for (int axis = 0; axis < sweep->axes.count; axis++)
        for (int i = 0; i < sweep->axes.items[axis].names.count; i++)
            bindings_set(&launch->bindings, sweep->axes.items[axis].names.items[i], sweep_value(sweep, point, axis));
    return launch;
}
