#include "runtime/arguments/arguments.h"

#include <string.h>

bool arguments_are_complete(const Arguments *arguments) {
    for (int i = 0; i < arguments->rule_count; i++)
        if (argument_at(arguments, i)->kind == TILEC_ARG_ABSENT)
            return false;
    return true;
}

bool is_same_string(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

tilec_arg argument_keep(Keeper keeper, const tilec_arg *arg) {
    tilec_arg copy = *arg;
    if (arg->kind == TILEC_ARG_STRING || arg->kind == TILEC_ARG_MODULE) {
        copy.as.string = keep_string(keeper, arg->as.string);
    } else if (arg->kind == TILEC_ARG_BUFFER && arg->shape) {
        copy.shape = keep_bytes(keeper, arg->shape, (size_t)arg->rank * sizeof *arg->shape);
    } else if (arg->kind == TILEC_ARG_FUNCTION) {
        const tilec_function *from = arg->as.function;
        tilec_function to = {keep_string(keeper, from->module), keep_string(keeper, from->name),
                             keep_string(keeper, from->source), keep_string(keeper, from->path), from->line};
        copy.as.function = keep_bytes(keeper, &to, sizeof to);
    } else if (arg->kind == TILEC_ARG_TUPLE) {
        tilec_arg *members = keep_array(keeper, arg->size, sizeof *members);
        for (size_t i = 0; i < arg->size; i++)
            members[i] = argument_keep(keeper, &arg->as.members[i]);
        copy.as.members = members;
    }
    return copy;
}
