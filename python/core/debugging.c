// Passes what tilec.simulate asks for debugging to a launch, and the dumped variables back.
#include "core.h"

static PyObject *shape_of(const tilec_dump *dump) {
    PyObject *shape = PyTuple_New(dump->rank);
    for (int axis = 0; shape && axis < dump->rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(dump->shape[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) != 0)
            Py_CLEAR(shape);
    }
    return shape;
}

// An exception stays set on this thread, and the launch raises it.
static void receive_dump(void *debugging, const tilec_dump *dump) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *shape = PyErr_Occurred() ? NULL : shape_of(dump);
    if (shape)
        Py_XDECREF(PyObject_CallMethod(debugging, "receive", "ssNy#", dump->name, tilec_type_name(dump->type), shape,
                                       dump->elements, (Py_ssize_t)dump->bytes));
    PyGILState_Release(state);
}

static bool take_program(Call *call, PyObject *coordinates) {
    long long x = 0, y = 0, z = 0;
    tilec_grid *program = conversion_allocate(&call->conversion, sizeof *program);
    if (!program || !PyArg_ParseTuple(coordinates, "LLL", &x, &y, &z))
        return false;
    *program = (tilec_grid){x, y, z};
    call->options.program = program;
    return true;
}

static bool take_dumped(Call *call, PyObject *names) {
    Py_ssize_t count = PyTuple_Size(names);
    const char **dumped = conversion_allocate(&call->conversion, (size_t)(count + 1) * sizeof *dumped);
    for (Py_ssize_t i = 0; dumped && i < count && !PyErr_Occurred(); i++)
        dumped[i] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, i), NULL);
    call->options.dumped = dumped;
    call->options.dumped_count = (int)count;
    return !PyErr_Occurred();
}

bool prepare_debugging(Call *call, PyObject *debugging) {
    int traps_nan = 0;
    PyObject *program = NULL, *names = NULL, *dumps = NULL;
    if (!PyArg_ParseTuple(debugging, "pOO!O!", &traps_nan, &program, &PyTuple_Type, &names, &PyDict_Type, &dumps))
        return false;
    PyDict_Clear(dumps); // so that a launch that fails early shows nothing of an earlier one
    call->options.traps_nan = traps_nan;
    call->options.host = debugging;
    call->options.dump = receive_dump;
    return (program == Py_None || take_program(call, program)) && take_dumped(call, names);
}
