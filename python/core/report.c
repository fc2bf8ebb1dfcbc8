// tilec_report, for compiled kernels.
#include "core.h"

enum { MOST_ENTRIES = 2 };

PyObject *write_report(PyObject *module, PyObject *args) {
    (void)module;
    tilec_report_entry entries[MOST_ENTRIES] = {0};
    PyObject *capsules[MOST_ENTRIES] = {0};
    int as_text = 0;
    if (!PyArg_ParseTuple(args, "pOz|Oz", &as_text, &capsules[0], &entries[0].label, &capsules[1], &entries[1].label))
        return NULL;
    tilec_report_options options = {.size = sizeof options, .entries = entries, .as_text = as_text};
    for (; options.entry_count < MOST_ENTRIES && capsules[options.entry_count]; options.entry_count++)
        if (!(entries[options.entry_count].variant = variant_in(capsules[options.entry_count])))
            return NULL;
    char *text = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tilec_error *error = tilec_report(&options, &text);
    PyEval_RestoreThread(thread);
    if (error)
        return raise_error(error, true);
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    tilec_free(text);
    return result;
}
