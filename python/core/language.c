// The functions of the kernel language, for their docstrings and stubs.
#include "core.h"

static void add_function(void *list, const tilec_language_function *function) {
    PyObject *entry = PyErr_Occurred() ? NULL
                                       : Py_BuildValue("ssssss", function->owner, function->group, function->name,
                                                       function->parameters, function->result, function->doc);
    if (entry)
        PyList_Append(list, entry);
    Py_XDECREF(entry);
}

PyObject *list_language(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *list = PyList_New(0);
    tilec_error *error = list ? tilec_language_list(add_function, list) : NULL;
    if (error)
        raise_error(error, false);
    if (PyErr_Occurred())
        Py_CLEAR(list);
    return list;
}
