// Turns Python values into tilec_args. Numbers, strings, tuples and GPU tensors are read here; the host reduces the
// rest to those and to the records Buffer, Function, Module and Type.
#include "core.h"

#include <string.h>

enum { MAX_DEPTH = 200 };

// Takes over the reference.
static bool keep(Conversion *conversion, PyObject *object) {
    if (object && !conversion->kept)
        conversion->kept = PyList_New(0);
    bool is_kept = object && conversion->kept && PyList_Append(conversion->kept, object) == 0;
    Py_XDECREF(object);
    return is_kept;
}

static void *allocate(Conversion *conversion, size_t size) {
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);
    return keep(conversion, bytes) ? PyByteArray_AsString(bytes) : NULL;
}

static PyObject *describe_place(int place) {
    return place == ON_CPU ? PyUnicode_FromString("the CPU") : PyUnicode_FromFormat("GPU %d", place);
}

static bool note_place(Conversion *conversion, int place) {
    if (conversion->place == NOWHERE) {
        conversion->place = place;
        conversion->placed_by = conversion->parameter;
    }
    if (place == conversion->place || place == NOWHERE)
        return true;
    PyObject *first = describe_place(conversion->place), *second = describe_place(place);
    if (first && second)
        PyErr_Format(PyExc_ValueError, "a kernel's arrays must be on one device, but `%U` is on %U and `%U` is on %U",
                     conversion->placed_by, first, conversion->parameter, second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return false;
}

static void note_stream(Conversion *conversion, void *stream) {
    conversion->has_other_streams |= conversion->has_stream && stream != conversion->stream;
    if (!conversion->has_stream)
        conversion->stream = stream;
    conversion->has_stream = true;
}

static bool convert_integer(const Conversion *conversion, PyObject *value, tilec_arg *arg) {
    int overflow = 0;
    *arg = tilec_int(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (!overflow)
        return true;
    *arg = (tilec_arg){.kind = TILEC_ARG_UINT, .as.unsigned_integer = PyLong_AsUnsignedLongLong(value)};
    if (!PyErr_Occurred())
        return true;
    PyErr_Format(PyExc_OverflowError, "`%U` is an integer of more than 64 bits", conversion->parameter);
    return false;
}

static bool convert_string(const Conversion *conversion, PyObject *value, tilec_arg *arg) {
    Py_ssize_t length = 0;
    *arg = tilec_string(PyUnicode_AsUTF8AndSize(value, &length));
    if (arg->as.string && strlen(arg->as.string) != (size_t)length)
        PyErr_Format(PyExc_ValueError, "`%U` is a string with a null character", conversion->parameter);
    return !PyErr_Occurred();
}

// Takes over the reference. Null, or no integer, leaves an exception set.
static long long take_integer(PyObject *number) {
    long long value = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return value;
}

// Leaves `arg` absent for a tensor that is on no GPU, or whose type the host has yet to see.
static bool convert_tensor(Conversion *conversion, PyObject *tensor, PyObject *stream_of, tilec_arg *arg) {
    int place = (int)take_integer(PyObject_CallMethodObjArgs(tensor, core.strings.get_device, NULL));
    if (place < 0)
        return !PyErr_Occurred();
    PyObject *dtype = PyObject_GetAttr(tensor, core.strings.dtype);
    PyObject *type = dtype ? PyDict_GetItemWithError(core.hooks.tensor_dtypes, dtype) : NULL;
    Py_XDECREF(dtype);
    if (!type)
        return !PyErr_Occurred();
    tilec_type element = (tilec_type)PyLong_AsLong(type);
    uintptr_t address = (uintptr_t)take_integer(PyObject_CallMethodObjArgs(tensor, core.strings.data_ptr, NULL));
    *arg = tilec_buffer(element, (void *)address, 0);
    conversion->stream_of = stream_of;
    return !PyErr_Occurred() && note_place(conversion, place);
}

static bool note_read_only(Conversion *conversion) {
    if (!conversion->read_only) {
        conversion->read_only = PyList_New(0);
        if (!keep(conversion, conversion->read_only))
            return false;
    }
    return PyList_Append(conversion->read_only, conversion->parameter) == 0;
}

static bool convert_buffer(Conversion *conversion, PyObject *record, tilec_arg *arg) {
    int type = 0, place = 0, is_read_only = 0;
    unsigned long long address = 0, size = 0;
    PyObject *stream = NULL, *owner = NULL;
    if (!PyArg_ParseTuple(record, "iKKiOOp", &type, &address, &size, &place, &stream, &owner, &is_read_only))
        return false;
    if (is_read_only && !note_read_only(conversion))
        return false;
    *arg = tilec_buffer(type, (void *)(uintptr_t)address, size);
    if (stream != Py_None)
        note_stream(conversion, PyLong_AsVoidPtr(stream));
    return !PyErr_Occurred() && note_place(conversion, place);
}

static bool convert_function(Conversion *conversion, PyObject *record, tilec_arg *arg) {
    tilec_function *function = allocate(conversion, sizeof *function);
    *arg = (tilec_arg){.kind = TILEC_ARG_FUNCTION, .as.function = function};
    return function && PyArg_ParseTuple(record, "sszzi", &function->module, &function->name, &function->source,
                                        &function->path, &function->line);
}

static bool convert_at(Conversion *conversion, PyObject *value, bool is_constexpr, int depth, tilec_arg *arg);

static bool convert_tuple(Conversion *conversion, PyObject *tuple, bool is_constexpr, int depth, tilec_arg *arg) {
    Py_ssize_t count = PyTuple_Size(tuple);
    tilec_arg *members = allocate(conversion, (size_t)count * sizeof *members);
    for (Py_ssize_t i = 0; members && i < count; i++)
        if (!convert_at(conversion, PyTuple_GetItem(tuple, i), is_constexpr, depth + 1, &members[i]))
            return false;
    *arg = tilec_tuple(members, (size_t)count);
    return members != NULL;
}

static bool convert_other(Conversion *conversion, PyObject *value, bool is_constexpr, int depth, tilec_arg *arg) {
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (depth > MAX_DEPTH) {
        PyErr_Format(PyExc_ValueError, "`%U` nests deeper than the limit of %d", conversion->parameter, MAX_DEPTH);
        return false;
    }
    if (PyTuple_CheckExact(value))
        return convert_tuple(conversion, value, is_constexpr, depth, arg);
    if (type == core.hooks.Buffer)
        return convert_buffer(conversion, value, arg);
    if (type == core.hooks.Function)
        return convert_function(conversion, value, arg);
    if (type == core.hooks.Module) {
        arg->kind = TILEC_ARG_MODULE;
        return PyArg_ParseTuple(value, "s", &arg->as.string);
    }
    if (type == core.hooks.Type) {
        arg->kind = TILEC_ARG_TYPE;
        return PyArg_ParseTuple(value, "i", &arg->type);
    }
    PyObject *adapted = PyObject_CallMethodObjArgs(conversion->host, core.strings.adapt, conversion->parameter, value,
                                                   is_constexpr ? Py_True : Py_False, NULL);
    return keep(conversion, adapted) && convert_at(conversion, adapted, is_constexpr, depth + 1, arg);
}

static bool convert_at(Conversion *conversion, PyObject *value, bool is_constexpr, int depth, tilec_arg *arg) {
    if (PyLong_CheckExact(value))
        return convert_integer(conversion, value, arg);
    if (PyUnicode_CheckExact(value))
        return convert_string(conversion, value, arg);
    *arg = value == Py_None            ? tilec_arg_of(TILEC_ARG_NONE, 0, 0)
           : PyBool_Check(value)       ? tilec_bool(value == Py_True)
           : PyFloat_CheckExact(value) ? tilec_float(PyFloat_AsDouble(value))
                                       : tilec_arg_of(TILEC_ARG_ABSENT, 0, 0);
    if (arg->kind != TILEC_ARG_ABSENT)
        return true;
    PyObject *stream_of = is_constexpr ? NULL : PyDict_GetItem(core.hooks.tensor_streams, (PyObject *)Py_TYPE(value));
    if (stream_of && !convert_tensor(conversion, value, stream_of, arg))
        return false;
    return arg->kind != TILEC_ARG_ABSENT || convert_other(conversion, value, is_constexpr, depth, arg);
}

bool convert(Conversion *conversion, PyObject *value, bool is_constexpr, tilec_arg *arg) {
    return convert_at(conversion, value, is_constexpr, 0, arg);
}

// The start of DLPack's DLManagedTensor, which is part of that standard's ABI.
typedef struct DLTensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

static PyObject *integer_tuple(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(values[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

// The capsule stays unconsumed, so it frees the tensor when it goes.
PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    const DLTensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor)
        return NULL;
    return Py_BuildValue("K(iii)NN", (unsigned long long)((uintptr_t)tensor->data + tensor->byte_offset), tensor->code,
                         tensor->bits, tensor->lanes, integer_tuple(tensor->shape, tensor->rank),
                         tensor->strides ? integer_tuple(tensor->strides, tensor->rank) : Py_NewRef(Py_None));
}
