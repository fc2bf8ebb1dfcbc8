// An outside program as a provider. It answers each JSON line on its input with one on its output, and buffers pass
// through files in memory. docs/benchmarking.md describes the lines.
#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/benchmark/provider.h"
#include "cli/files.h"
#include "support/agreement.h"

enum { FORMAT = 1, MAX_LINE_BYTES = 16 << 20, SHELL_FOUND_NOTHING = 127 };

struct Outside {
    pid_t child;
    int socket; // unlike a pipe, it can be written without SIGPIPE
    FILE *answers;
    bool has_ended;
    int status;
    char *line;
    char farewell[256]; // why it is not asked again, or empty
    bool has_failed;    // that reason is a fault of its own
};

static void wait_for_end(Outside *outside) {
    if (outside->has_ended)
        return;
    shutdown(outside->socket, SHUT_RDWR);
    waitpid(outside->child, &outside->status, 0);
    outside->has_ended = true;
}

static void stop(void *data) {
    Outside *outside = data;
    wait_for_end(outside);
    fclose(outside->answers);
}

Outside *outside_start(Job *job, const char *command) {
    Outside *outside = NEW(job, Outside);
    outside->line = job_allocate(job, MAX_LINE_BYTES, 1);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || !(outside->answers = fdopen(ends[0], "r")))
        job_fail(job, STATUS_UNAVAILABLE, "cannot start `%s`: %s", command, strerror(errno));
    outside->socket = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const char *words[] = {"sh", "-c", command, NULL};
    int problem = posix_spawn(&outside->child, "/bin/sh", &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    outside->has_ended = problem != 0;
    job_defer(job, stop, outside);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot start `%s`: %s", command, strerror(problem));
    return outside;
}

static bool send_all(const Outside *outside, const char *text) {
    for (ssize_t sent = 0; *text; text += sent)
        if ((sent = send(outside->socket, text, strlen(text), MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

bool outside_is_missing(const Outside *outside) {
    return outside->has_ended && WIFEXITED(outside->status) && WEXITSTATUS(outside->status) == SHELL_FOUND_NOTHING;
}

static _Noreturn void fail_for_its_fault(Job *job, Provider *provider, const char *reason) {
    provider->has_failed = true;
    job_fail(job, STATUS_UNAVAILABLE, "%s", reason);
}

static void require_presence(Job *job, Provider *provider) {
    const Outside *outside = provider->recipe->outside;
    provider->has_failed = outside->has_failed;
    if (*outside->farewell)
        job_fail(job, STATUS_UNAVAILABLE, "%s", outside->farewell);
}

// It is not asked again.
static _Noreturn void dismiss(Job *job, Provider *provider, bool has_failed, const char *reason) {
    Outside *outside = provider->recipe->outside;
    snprintf(outside->farewell, sizeof outside->farewell, "%s", reason);
    outside->has_failed = provider->has_failed = has_failed;
    job_fail(job, STATUS_UNAVAILABLE, "%s", outside->farewell);
}

// Libraries print as they please, and Python's dicts too. But a line that opens as a JSON object does, or as a dict
// with the key of an answer, was meant as the answer, and no other will follow.
static bool is_meant_as_answer(const char *line) {
    static const char *const openings[] = {"'samples_ms'", "'note'", "'skip'", "\"", "}"};
    if (*line != '{')
        return false;
    const char *inside = line + 1 + strspn(line + 1, " \t\r\n");
    for (int i = 0; i < COUNT_OF(openings); i++)
        if (strncmp(inside, openings[i], strlen(openings[i])) == 0)
            return true;
    return !*inside;
}

static const json_t *read_answer(Job *job, Provider *provider, const char *line) {
    json_error_t error;
    json_t *answer = json_loads(line, 0, &error);
    if (!answer)
        dismiss(job, provider, true, job_format(job, "the program's answer is not one line of JSON: %s", error.text));
    if (!json_object_get(json_keep(job, answer), "skip"))
        return answer;
    const char *reason = json_text_at(answer, "skip", "it gives no reason");
    provider->has_failed = json_is_true(json_object_get(answer, "failed"));
    if (json_is_true(json_object_get(answer, "for_good")))
        dismiss(job, provider, provider->has_failed, reason);
    job_fail(job, STATUS_UNAVAILABLE, "%s", reason);
}

static const json_t *ask(Job *job, Provider *provider, const json_t *question) {
    Outside *outside = provider->recipe->outside;
    char *text = json_dumps(question, JSON_COMPACT);
    bool is_sent = text && send_all(outside, text) && send_all(outside, "\n");
    free(text);
    while (is_sent && fgets(outside->line, MAX_LINE_BYTES, outside->answers)) {
        const char *line = outside->line + strspn(outside->line, "\xEF\xBB\xBF \t"); // past a byte order mark
        if (is_meant_as_answer(line))
            return read_answer(job, provider, line);
        fputs(outside->line, stderr);
    }
    wait_for_end(outside);
    int status = outside->status;
    const char *ending = WIFSIGNALED(status) ? job_format(job, "the program was ended by signal %d", WTERMSIG(status))
                                             : job_format(job, "the program ended with status %d, without an answer",
                                                          WEXITSTATUS(status));
    dismiss(job, provider, !outside_is_missing(outside), ending);
}

typedef struct Shared {
    const Buffer *buffer;
    int file;
} Shared;

typedef struct Description {
    Job *job;
    const Contest *contest;
    LIST(Shared *) shared;
    json_t *buffers;
} Description;

static void close_shared(void *shared) {
    close(((Shared *)shared)->file);
}

static Shared *write_to_file(Job *job, const Buffer *buffer, const unsigned char *content) {
    Shared *shared = NEW(job, Shared);
    *shared = (Shared){buffer, memfd_create("buffer", MFD_CLOEXEC)};
    int problem = shared->file < 0 ? errno : 0;
    if (!problem) {
        job_defer(job, close_shared, shared);
        problem = file_write_all(shared->file, content, buffer_bytes(buffer));
    }
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot pass a buffer on: %s", strerror(problem));
    return shared;
}

static int share(Description *description, Buffer *buffer) {
    Job *job = description->job;
    for (int i = 0; i < description->shared.count; i++)
        if (description->shared.items[i]->buffer == buffer)
            return i;
    const Role *role = contest_role(description->contest, buffer);
    Shared *shared =
        write_to_file(job, buffer, role ? role_start(job, role) : buffer_content(description->contest->job, buffer));
    PUSH(job, description->shared, shared);
    json_t *shape = json_array();
    for (int axis = 0; axis < buffer->rank; axis++)
        json_array_append_new(shape, json_integer(buffer->shape[axis]));
    json_array_append_new(description->buffers,
                          json_pack("{ss ss so sb sb}", "path",
                                    job_format(job, "/proc/%d/fd/%d", (int)getpid(), shared->file), "type",
                                    buffer->type->name, "shape", shape, "result", role && role->is_result, "restore",
                                    role && role->is_written && role->is_read_first));
    return description->shared.count - 1;
}

static json_t *describe_value(Description *description, Value value) {
    switch (value.kind) {
    case VALUE_NONE: return json_null();
    case VALUE_BOOL: return json_boolean(value.integer);
    case VALUE_STRING: return json_text(value.string);
    case VALUE_TYPE: return json_pack("{ss}", "type", value.string);
    case VALUE_BUFFER: return json_pack("{si}", "buffer", share(description, value.buffer));
    case VALUE_INTEGER:
        if (value.integer <= INT64_MAX)
            return json_integer((json_int_t)value.integer);
        return json_pack("{ss}", "int", job_format(description->job, "%llu", (unsigned long long)value.integer));
    case VALUE_FLOAT:
        if (isfinite(value.real))
            return json_real(value.real);
        return json_pack("{ss}", "float", job_format(description->job, "%g", value.real));
    case VALUE_FUNCTION:
        return json_pack("{so}", "function", json_text(value.function->name ? value.function->name : ""));
    case VALUE_MODULE: return json_pack("{so}", "module", json_text(value.string));
    case VALUE_TUPLE: break;
    }
    json_t *members = json_array();
    for (int i = 0; i < value.member_count; i++)
        json_array_append_new(members, describe_value(description, value.members[i]));
    return members;
}

static json_t *describe_values(Description *description, Bindings *bindings) {
    json_t *values = json_keep(description->job, json_object());
    for (int i = 0; i < bindings->all.count; i++) {
        const char *name = bindings->all.items[i]->name;
        Value value;
        if (bindings_value(bindings, name, &value))
            json_object_set_new(values, name, describe_value(description, value));
    }
    return values;
}

static json_t *describe_steps(Description *description, const Provider *provider) {
    json_t *steps = json_keep(description->job, json_array());
    for (const Step *step = provider->steps.items; step < provider->steps.items + provider->steps.count; step++) {
        Launch *launch = step->launch;
        if (launch)
            json_array_append_new(steps,
                                  json_pack("{so so so sO si si}", "file", json_text(step->path), "kernel",
                                            json_text(tilec_kernel_name(launch->kernel)), "grid",
                                            json_text(launch->grid ? launch->grid : ""), "values",
                                            describe_values(description, &launch->bindings), "num_warps",
                                            launch->request.num_warps, "num_stages", launch->request.num_stages));
        else
            json_array_append_new(steps, json_null());
    }
    return steps;
}

static json_t *question_about(Job *job, const char *action, const tilec_timing_options *timing) {
    return json_keep(job, json_pack("{si ss ss sf sf sb}", "format", FORMAT, "do", action, "timer",
                                    TIMER_NAMES[timing->timer], "warmup_ms", timing->warmup_ms, "repeat_ms",
                                    timing->repeat_ms, "keep_l2", timing->keep_l2));
}

static const unsigned char *read_back(Job *job, Provider *provider, const Shared *shared) {
    size_t size = buffer_bytes(shared->buffer), done = 0;
    unsigned char *content = job_allocate(job, size + 1, 1);
    for (ssize_t got = 1; got > 0 && done <= size; done += got > 0 ? (size_t)got : 0)
        got = pread(shared->file, content + done, size + 1 - done, (off_t)done);
    if (done != size)
        fail_for_its_fault(job, provider, "the program changed the size of a buffer's file");
    return content;
}

static bool is_compared(const Role *role) {
    return role->is_result || role->is_input;
}

const unsigned char **outside_run(Job *job, const Contest *contest, Provider *provider) {
    require_presence(job, provider);
    Description description = {job, contest, .buffers = json_keep(job, json_array())};
    const Provider *source = provider->steps.count ? provider : &contest->providers.items[0];
    tilec_timing_options timing = timing_options(contest->session->options);
    json_t *question = question_about(job, "run", &timing);
    json_object_set_new(question, "device", json_string(tilec_device_describe(contest->subject->device)->kind_name));
    json_object_set_new(question, "will_time", json_boolean(contest->is_timed));
    bool allows_tf32 = provider_leeway(contest->providers.items, NULL) >= leeway_of_format(FLOAT_TF32);
    json_object_set_new(question, "allows_tf32", json_boolean(allows_tf32));
    json_object_set(question, "values", describe_values(&description, &contest->subject->launch->bindings));
    json_object_set(question, "steps", describe_steps(&description, source));
    json_object_set(question, "buffers", description.buffers);
    int *places = NEW_ARRAY(job, int, contest->roles.count);
    for (int i = 0; i < contest->roles.count; i++)
        places[i] =
            is_compared(&contest->roles.items[i]) ? share(&description, contest->roles.items[i].placed->host) : -1;

    const char *note = json_text_at(ask(job, provider, question), "note", NULL);
    provider->note = note ? job_format(contest->job, "%s", note) : NULL;
    const unsigned char **results = NEW_ARRAY(job, const unsigned char *, contest->roles.count);
    for (int i = 0; i < contest->roles.count; i++)
        results[i] = places[i] >= 0 ? read_back(job, provider, description.shared.items[places[i]]) : NULL;
    return results;
}

Samples outside_time(Job *job, Provider *provider, const tilec_timing_options *timing) {
    const json_t *given = json_object_get(ask(job, provider, question_about(job, "time", timing)), "samples_ms");
    Samples ms = {0};
    for (size_t i = 0; i < json_array_size(given); i++)
        if (json_number_value(json_array_get(given, i)) > 0)
            PUSH(job, ms, json_number_value(json_array_get(given, i)));
    if (!ms.count || (size_t)ms.count != json_array_size(given))
        fail_for_its_fault(job, provider, "the program's \"samples_ms\" is no list of positive numbers");
    return ms;
}
