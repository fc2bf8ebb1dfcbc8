// For the commands that take --arch more than once.
#ifndef TILEC_CLI_TARGETS_H
#define TILEC_CLI_TARGETS_H

#include "cli/session.h"

typedef LIST(Session *) Sessions;

// A session for each --arch, as if that one alone had been given; with none, one session. They share the context.
Sessions sessions_per_target(Session *session);

// A session that shares this one's context and device, with other values for one option.
Session *session_with_option(Session *session, Option option, Strings values);

#endif
