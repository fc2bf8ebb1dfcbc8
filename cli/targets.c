#include "cli/targets.h"

Session *session_with_option(Session *session, Option option, Strings values) {
    session_context(session);
    Options *options = job_copy(session->job, session->options, sizeof *options);
    options->given[option] = values;
    Session *copy = job_copy(session->job, session, sizeof *copy);
    copy->options = options;
    return copy;
}

Sessions sessions_per_target(Session *session) {
    Job *job = session->job;
    const Strings *given = &session->options->given[OPTION_ARCH];
    Sessions sessions = {0};
    for (int i = 0; i < given->count; i++) {
        if (strings_have((Strings){given->items, i, i}, given->items[i]))
            continue;
        Session *own = session_with_option(session, OPTION_ARCH, (Strings){given->items + i, 1, 1});
        session_request(own); // which refuses a name that is no target's
        PUSH(job, sessions, own);
    }
    if (!sessions.count)
        PUSH(job, sessions, session);
    return sessions;
}
