// Tells the recorder of a launch. python/tilec/_suites/recorder.py is the other side.
#include "tuning.h"

enum { MULTIPLIER = 1000003 };

// Sizes and strides reach a kernel as integers, so launches that agree in those and in their grid do the same work.
static uint64_t hash_integers(uint64_t hash, const tilec_arg *arg) {
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        hash = hash_integers(hash, &arg->as.members[i]);
    bool is_integer = arg->kind == TILEC_ARG_INT || arg->kind == TILEC_ARG_UINT;
    return is_integer ? (hash ^ hash >> 29) * MULTIPLIER + arg->as.unsigned_integer : hash;
}

static PyObject *hash_of_size(const Call *call) {
    const tilec_arg extents[] = {tilec_int(call->grid.x), tilec_int(call->grid.y), tilec_int(call->grid.z)};
    const tilec_arg parts[] = {tilec_tuple(extents, 3), tilec_tuple(call->args, (size_t)call->count)};
    tilec_arg all = tilec_tuple(parts, 2);
    return PyLong_FromUnsignedLongLong(hash_integers(0, &all));
}

static PyObject *grid_of(const Call *call) {
    const tilec_grid *grid = &call->grid;
    if (call->is_warmup)
        return Py_NewRef(Py_None);
    return Py_BuildValue("LLL", (long long)grid->x, (long long)grid->y, (long long)grid->z);
}

bool record_launch(const Call *call, Program *program, PyObject *compiled) {
    PyObject *size = hash_of_size(call), *launches = call->is_warmup ? Py_False : Py_True;
    PyObject *add = size ? PyObject_CallFunctionObjArgs(core.hooks.recorder, compiled, size, launches, NULL) : NULL;
    PyObject *rehearsal = add && add != Py_None ? rehearse_again(call, program) : NULL;
    if (rehearsal)
        Py_XDECREF(PyObject_CallFunction(add, "NN", rehearsal, grid_of(call)));
    Py_XDECREF(size);
    Py_XDECREF(add);
    return !PyErr_Occurred();
}
