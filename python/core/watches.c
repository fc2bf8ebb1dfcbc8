// The checks that every launch makes of what its kernel's code rests on.
#include "core.h"

// A number or string that is made afresh is still the same constant. A zero may not be, since -0.0 equals 0.0.
static bool is_same(PyObject *now, PyObject *was) {
    if (now == was)
        return true;
    if (Py_TYPE(now) != Py_TYPE(was))
        return false;
    if (PyFloat_CheckExact(now))
        return PyFloat_AsDouble(now) == PyFloat_AsDouble(was) && PyFloat_AsDouble(now) != 0;
    return (PyLong_CheckExact(now) || PyUnicode_CheckExact(now)) && PyObject_RichCompareBool(now, was, Py_EQ) > 0;
}

static bool has_contents(PyObject *container, PyObject *contents) {
    Py_ssize_t count = PyTuple_Size(contents);
    if (PyList_Check(container)) {
        bool is_unchanged = PyList_Size(container) == count;
        for (Py_ssize_t i = 0; is_unchanged && i < count; i++)
            is_unchanged = is_same(PyList_GetItem(container, i), PyTuple_GetItem(contents, i));
        return is_unchanged;
    }
    bool is_unchanged = 2 * PyDict_Size(container) == count;
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0, i = 0; is_unchanged && PyDict_Next(container, &at, &key, &value); i += 2)
        is_unchanged = is_same(key, PyTuple_GetItem(contents, i)) && is_same(value, PyTuple_GetItem(contents, i + 1));
    return is_unchanged;
}

static bool are_all_empty(PyObject *containers) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(containers); i < count; i++)
        if (PyObject_Size(PyTuple_GetItem(containers, i)) != 0)
            return false;
    return true;
}

static bool watch_holds(PyObject *watch) {
    long kind = PyLong_AsLong(PyTuple_GetItem(watch, 0));
    PyObject *holder = PyTuple_GetItem(watch, 1), *key = PyTuple_GetItem(watch, 2), *was = PyTuple_GetItem(watch, 3);
    if (kind == WATCH_CONTENTS)
        return has_contents(holder, was);
    if (kind == WATCH_ALL_EMPTY)
        return are_all_empty(holder);
    if (kind == WATCH_SIZE)
        return PyObject_Size(holder) == PyLong_AsSsize_t(was);
    if (kind == WATCH_ITEM && PyDict_CheckExact(holder)) {
        PyObject *now = PyDict_GetItemWithError(holder, key);
        return is_same(now ? now : core.hooks.missing, was);
    }
    Py_INCREF(watch); // a property runs Python, during which another thread may replace the watches
    PyObject *now = kind == WATCH_ITEM ? PyObject_GetItem(holder, key) : PyObject_GetAttr(holder, key);
    bool is_missing = !now && (PyErr_ExceptionMatches(PyExc_AttributeError) || PyErr_ExceptionMatches(PyExc_KeyError) ||
                               PyErr_ExceptionMatches(PyExc_ValueError)); // the last from an empty cell
    PyErr_Clear();
    bool holds = now ? is_same(now, was) : is_missing && was == core.hooks.missing;
    Py_XDECREF(now);
    Py_DECREF(watch);
    return holds;
}

bool watches_hold(PyObject *watches) {
    for (Py_ssize_t i = 0; i < PyList_Size(watches); i++)
        if (!watch_holds(PyList_GetItem(watches, i)))
            return false;
    return true;
}
