// Environment variables: the process's own, and what the files make of them.
#include "compiler/frontend/modules/modules.h"

Variable *environment_variable(Reader *r, const char *name) {
    Variable *variable = find_variable(r->environment, name);
    if (variable)
        return variable;
    variable = make_variable(r, r->environment, job_copy(r->job, name, strlen(name)));
    const char *value = r->options.read_variable(r->job, r->options.host, name);
    variable->value = r->environment->spoilt.kind ? r->environment->spoilt : value ? make_string(value) : NONE;
    return variable;
}

Object triton_setting(Reader *r, const char *name) {
    Object given = find_define(r, NULL, name);
    if (given.kind)
        return given;
    Object value = environment_variable(r, name)->value;
    if (!is_unknown(value))
        return value;
    Unknown named = *value.unknown;
    named.facts = (NameList){0};
    named.is_rooted = false;
    return name_unknown(r, wrap_unknown(r, named), r->main, name);
}
