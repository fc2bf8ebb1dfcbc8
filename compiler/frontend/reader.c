#include "compiler/frontend/reader.h"

#include "compiler/frontend/doubts.h"

void start_afresh(Reader *r) {
    r->now = (Context){.frame = make_frame(r, r->main, NULL)};
    r->builder = (Builder){0};
    r->steps = r->regions = r->inlined_calls = 0;
    r->bytes = 0;
    r->is_past_limit = r->is_elementwise = false;
    r->combiner = NULL;
    r->branch = NULL;
    r->loop_since = r->counters.count = 0;
    r->replaced = (ValueList){0};
}

void fail(Reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(r->job, format, arguments);
    va_end(arguments);
    fail_at(r->job, r->now.place, "%s", message);
}

void fail_again(Reader *r, const char *message) {
    r->job->status = STATUS_INVALID;
    r->job->message = message;
    job_fail_again(r->job);
}

void fail_past_limit(Reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(r->job, format, arguments);
    va_end(arguments);
    r->is_past_limit = true;
    fail_at(r->job, r->now.place, "%s", message);
}

static const char *note_text(Reader *r, const Place *place, const char *message) {
    if (!place)
        return message;
    return job_format(r->job, "%s:%d:%d: note: %s", place->file->path, place->line, place->column, message);
}

void give_note(Reader *r, const Place *place, const char *message) {
    const char *text = note_text(r, place, message);
    if (!hold_note(r, text) && r->options.note)
        r->options.note(r->options.host, text);
}

void note_no_effect(Reader *r, const Place *place, const char *message) {
    if (r->options.note && r->options.is_first_mention(r->job, r->options.host, message))
        r->options.note(r->options.host, note_text(r, place, message));
}

void set_place(Reader *r, const Place *place) {
    r->now.place = r->builder.place = place;
}

// Within the prelude the place stays that of the user's call.
void move_to(Reader *r, const Node *node) {
    Frame *frame = r->now.frame;
    if (frame->file->is_prelude)
        return;
    Place *place = builds_ir(frame) ? NEW(r->job, Place) : &frame->here;
    *place = (Place){frame->file, node->line, node->column, frame->function, frame->call};
    set_place(r, place);
}

void spend_steps(Reader *r, int steps) {
    r->steps += steps;
    if (r->steps > MAX_STEPS)
        fail_past_limit(r, "evaluation at compile time is past the limit of %d steps", MAX_STEPS);
}

void spend_bytes(Reader *r, size_t bytes) {
    if (bytes > MAX_CONSTANT_BYTES || (r->bytes += bytes) > MAX_CONSTANT_BYTES)
        fail_past_limit(r, "evaluation at compile time is past the limit of %d MiB", MAX_CONSTANT_BYTES >> 20);
}

void descend(Reader *r) {
    spend_steps(r, 1);
    descend_freely(r);
}

void descend_freely(Reader *r) {
    if (++r->now.depth > MAX_DEPTH)
        fail_past_limit(r, "expressions, blocks, calls and definitions together are nested deeper than the limit of %d",
                        MAX_DEPTH);
}

void ascend(Reader *r) {
    r->now.depth--;
}

typedef struct Attempt {
    Reader *r;
    void (*body)(Reader *r, void *data);
    void *data;
} Attempt;

static void run_attempt(Job *job, void *data) {
    (void)job;
    Attempt *self = data;
    self->body(self->r, self->data);
}

static const char *catch_fault(Reader *r, Attempt *work, bool forgives_limits) {
    Context before = r->now;
    int regions = r->regions;
    Status status = job_run(r->job, run_attempt, work);
    r->regions = status == STATUS_OK ? r->regions : regions;
    r->is_past_limit &= !forgives_limits;
    if (status != STATUS_OK && (status != STATUS_INVALID || r->is_past_limit))
        job_fail_again(r->job);
    int line = r->now.place ? r->now.place->line : 0;
    r->now = before;
    set_place(r, before.place);
    r->job->status = STATUS_OK;
    if (status == STATUS_OK)
        return NULL;
    // Rendering the message read the file up to its line.
    r->steps += 200 + line / 16;
    return r->job->message;
}

const char *attempt(Reader *r, void (*body)(Reader *r, void *data), void *data) {
    return catch_fault(r, &(Attempt){r, body, data}, false);
}

const char *attempt_past_limits(Reader *r, void (*body)(Reader *r, void *data), void *data) {
    return catch_fault(r, &(Attempt){r, body, data}, true);
}
