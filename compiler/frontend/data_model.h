// Python's data model: what operators, attributes, items and classes mean for each kind of object.
#ifndef TILEC_COMPILER_FRONTEND_DATA_MODEL_H
#define TILEC_COMPILER_FRONTEND_DATA_MODEL_H

#include "compiler/frontend/interpreter.h"

// protocols.c: the special methods of instances, and of what the prelude builds from records.

// False in a kernel and the language's own helpers, where a list is a tuple.
bool follows_python(const Reader *r);

// Unbound if there is no such method.
Object find_special(Reader *r, Object self, const char *method);
Object call_special(Reader *r, Object self, const char *method, const Object *items, int count);

// These give unbound where the plain rule holds.
Object special_binary(Reader *r, Operator op, Object left, Object right);
Object special_item(Reader *r, Object object, Object index);
Object special_call(Reader *r, Object callee, Arguments arguments);
Object special_attribute(Reader *r, Object object, const char *name);

// Whether an attribute that was not found is missing in Python too.
bool surely_lacks(Reader *r, Object object, const char *name);

// Host code's changes. An unbound value deletes.
void store_item(Reader *r, Object object, Object index, Object value);
void store_attribute(Reader *r, Object object, const char *name, Object value);
Object apply_in_place(Reader *r, Operator op, Object left, Object right);

// operators.c

Object apply_unary(Reader *r, Operator op, Object operand);
Object apply_binary(Reader *r, Operator op, Object left, Object right);

// attributes.c

// Unbound if there is none.
Object find_attribute(Reader *r, Object object, const char *name);
Object get_attribute(Reader *r, Object object, const char *name);
const char *advise_on_attribute(Reader *r, Object object, const char *name);
Object shape_object(Reader *r, const Shape *shape);

// items.c

Object get_item(Reader *r, Object object, Object index);
int checked_position(Reader *r, Object object, int count, Object index);

// classes.c

Object make_class(const Class *class);
Object define_class(Reader *r, const Node *node);
bool is_subclass(const Class *class, const Class *base);

static inline const Class *class_of_instance(Object object) {
    return has_sequence(object) ? object.sequence->class : NULL;
}

// `self` is unbound for the class's own attribute.
Object class_member(Reader *r, const Class *class, Object self, const char *name);
Object construct(Reader *r, const Class *class, Arguments arguments);

// Enum, NamedTuple and the like, by their names in the prelude; or unbound.
Object base_class(const char *name);
Object enum_members(Reader *r, const Class *class);

// Gives a class the fields that its own body annotates, after those that it inherits.
void add_annotated_fields(Reader *r, Class *class);

// aggregates.c

// An aggregate class, or an instance of one.
bool is_aggregate(Object object);

// Checks that the initialiser has set every field and nothing else, and puts them in the class's order.
Object finish_aggregate(Reader *r, Object instance);

// types.c

// The `type` of a constant or a tuple.
Object type_of_value(Reader *r, Object value);

void suggest_from_types(Suggestion *suggestion, bool of_attributes);
Object named_type(const char *name);
const char *foreign_type_name(int foreign);
Object type_attribute(Reader *r, TypeObject type, const char *name);

#endif
