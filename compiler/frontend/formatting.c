// Python's str, repr and format. In host code they give exactly Python's text, or fail.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/host.h"

enum { MAX_WIDTH = 1000 };

static _Noreturn void fail_to_spell(Reader *r, Object object) {
    fail(r, "only the host can turn %s into text", describe(r, object));
}

// Which other characters `repr` escapes is a matter of Unicode's tables.
static bool has_plain_repr(const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        bool is_ascii = (*at >= ' ' && *at < 0x7F) || *at == '\n' || *at == '\t';
        bool is_latin_letter = *at >= 0xC3 && *at <= 0xC9;
        if (!is_ascii && !is_latin_letter && (*at & 0xC0) != 0x80)
            return false;
    }
    return true;
}

static void check_repr(Reader *r, Object object) {
    const Class *class = has_sequence(object) ? object.sequence->class : NULL;
    bool is_container = is_list(object) || object.kind == OBJECT_DICT || (class && class->kind == CLASS_DATA);
    bool is_exact = is_none(object) || is_number(object) || is_container ||
                    (object.kind == OBJECT_STRING && has_plain_repr(object.string));
    // A dataclass's name there tells where it was defined.
    if (class)
        is_exact &= !find_special(r, object, "__repr__").kind &&
                    (class->kind == CLASS_TUPLE ? object.sequence->count != 1
                                                : class->is_decorated && class->members->outer->kind == FRAME_MODULE &&
                                                      2 * object.sequence->count == class->fields.sequence->count);
    if (!object.host && (!is_exact || object.member || object.is_wrapped))
        fail_to_spell(r, object);
    descend(r);
    for (int i = 0; is_container && i < object.sequence->count; i++)
        check_repr(r, object.sequence->items[i]);
    ascend(r);
}

static const char *own_text(Reader *r, Object object, bool is_repr) {
    Object instance = object.member ? r->members.items[object.member - 1] : object;
    Object text = is_repr ? UNBOUND : call_special(r, instance, "__str__", NULL, 0);
    const Class *class = has_sequence(instance) ? instance.sequence->class : NULL;
    if (!text.kind && (is_repr || !class || class->kind != CLASS_ENUM))
        text = call_special(r, instance, "__repr__", NULL, 0);
    if (text.kind)
        return need_string(r, text, "text");
    if (is_repr || !class || class->kind != CLASS_ENUM)
        return NULL;
    if (is_subclass(class, base_class("_enum_StrEnum").class))
        return object.string;
    return class->mixin ? NULL : job_format(r->job, "%s.%s", class->name, record_field(instance, "name").string);
}

const char *python_text(Reader *r, Object object, bool is_repr) {
    const char *text = object.host ? NULL : own_text(r, object, is_repr);
    if (text)
        return text;
    bool is_plain_str = !is_repr && !object.member && !object.is_wrapped && !object.is_torch &&
                        (object.kind == OBJECT_STRING || object.kind == OBJECT_TYPE);
    if (follows_python(r) && !is_plain_str)
        check_repr(r, object);
    return is_repr ? spell_repr(r, object) : spell_str(r, object);
}

// [[fill]align][sign][#][0][width][grouping][.precision][letter]
typedef struct Format {
    char fill, align, sign, grouping, letter;
    bool is_alternate;
    int width, precision;
} Format;

static _Noreturn void fail_for_format(Reader *r, const char *text, Object object) {
    fail(r, "the format `%s` is not supported for %s", text, describe(r, object));
}

static int read_count(const char **at) {
    int count = 0;
    for (; isdigit((unsigned char)**at); ++*at)
        count = min_int(10 * count + **at - '0', MAX_WIDTH + 1);
    return count;
}

static Format read_format(Reader *r, const char *text, Object object) {
    Format format = {.precision = -1};
    const char *at = text;
    if (*at && at[1] && strchr("<>^=", at[1]))
        format.fill = *at++;
    if (*at && strchr("<>^=", *at))
        format.align = *at++;
    if (*at && strchr("+- ", *at))
        format.sign = *at++;
    at += format.is_alternate = *at == '#';
    if (*at == '0' && !format.fill) {
        format.fill = '0';
        format.align = format.align || !is_number(object) ? format.align : (char)'=';
    }
    format.fill = format.fill ? format.fill : (char)' ';
    format.width = read_count(&at);
    if (*at == ',' || *at == '_')
        format.grouping = *at++;
    if (*at == '.' && isdigit((unsigned char)at[1])) {
        at++;
        format.precision = read_count(&at);
    }
    format.letter = *at;
    bool groups_zeros = format.grouping && format.fill == '0' && format.align == '=';
    if ((*at && at[1]) || format.width > MAX_WIDTH || format.precision > MAX_WIDTH || groups_zeros)
        fail_for_format(r, text, object);
    return format;
}

// With a precision and no letter: as `g`, but with an exponent one digit sooner, and else with a point.
static const char *general_float(Reader *r, double value, int precision) {
    char *text = with_point(job_format(r->job, "%.*e", precision - 1, value)), *letter = strchr(text, 'e');
    int exponent = (int)strtol(letter + 1, NULL, 10);
    if (exponent >= -4 && exponent < precision - 1) {
        text = with_point(job_format(r->job, "%.*g", precision, value));
        return strchr(text, '.') ? text : job_format(r->job, "%s.0", text);
    }
    const char *end = letter;
    while (precision > 1 && end[-1] == '0')
        end--;
    end -= end[-1] == '.';
    return job_format(r->job, "%.*s%s", (int)(end - text), text, letter);
}

// These give null for a format that does not apply.
static const char *format_float(Reader *r, double value, const Format *format) {
    int precision = format->precision < 0 ? 6 : format->precision;
    if (format->is_alternate)
        return NULL;
    value = isnan(value) ? NAN : value;
    switch (format->letter) {
    case 0:
        return format->precision < 0 || !isfinite(value) ? spell_str(r, make_float(value))
                                                         : general_float(r, value, max_int(precision, 1));
    case 'f': return with_point(job_format(r->job, "%.*f", precision, value));
    case 'e': return with_point(job_format(r->job, "%.*e", precision, value));
    case 'E': return with_point(job_format(r->job, "%.*E", precision, value));
    case 'g': return with_point(job_format(r->job, "%.*g", precision, value));
    case '%': return with_point(job_format(r->job, "%.*f%%", precision, 100 * value));
    default: return NULL;
    }
}

static const char *format_integer(Reader *r, __int128 value, const Format *format) {
    if (format->letter && strchr("feEg%", format->letter))
        return format_float(r, (double)value, format);
    if (format->precision >= 0 || (format->grouping && format->letter && format->letter != 'd'))
        return NULL;
    switch (format->letter) {
    case 0:
    case 'd': return spell_integer(r, value);
    case 'X': return spell_in_base(r, value, 16, "0123456789ABCDEF");
    case 'x': return spell_in_base(r, value, 16, "0123456789abcdef");
    case 'o': return spell_in_base(r, value, 8, "01234567");
    case 'b': return spell_in_base(r, value, 2, "01");
    default: return NULL;
    }
}

static const char *format_string(Reader *r, Object string, const Format *format) {
    if ((format->letter && format->letter != 's') || format->sign || format->is_alternate || format->grouping ||
        format->align == '=')
        return NULL;
    if (format->precision < 0)
        return string.string;
    Object slice = make_sequence(r, OBJECT_SLICE, (Object[]){NONE, make_integer(format->precision), NONE}, 3);
    return get_item(r, string, slice).string;
}

static const char *with_groups(Reader *r, const char *number, char separator) {
    Text text = {.job = r->job};
    size_t digits = strspn(number, "0123456789");
    for (size_t i = 0; i < digits; i++) {
        text_add_bytes(&text, &separator, i && (digits - i) % 3 == 0);
        text_add_bytes(&text, number + i, 1);
    }
    text_add(&text, number + digits);
    return text_string(&text);
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static const char *pad(Reader *r, const char *head, const char *body, const Format *format, char align) {
    int room = max_int(format->width - (int)strlen(head) - count_characters(body), 0);
    int before = align == '>' ? room : align == '^' ? room / 2 : 0, within = align == '=' ? room : 0;
    spend_bytes(r, 2 * (size_t)room + strlen(body));
    const char *fill = memset(job_allocate(r->job, (size_t)room + 1, 1), format->fill, (size_t)room);
    return job_format(r->job, "%.*s%s%.*s%s%.*s", before, fill, head, within, fill, body, room - before - within, fill);
}

const char *spell_formatted(Reader *r, Object object, const char *text) {
    if (object.host)
        return host_text(r, "format", object, text);
    if (find_special(r, object, "__format__").kind)
        fail_to_spell(r, object);
    if (!*text)
        return python_text(r, object, false);
    Format format = read_format(r, text, object);
    const char *body = is_integer(object)             ? format_integer(r, object.integer, &format)
                       : object.kind == OBJECT_FLOAT  ? format_float(r, object.real, &format)
                       : object.kind == OBJECT_STRING ? format_string(r, object, &format)
                                                      : NULL;
    if (!body || (follows_python(r) && (object.member || object.is_wrapped)))
        fail_for_format(r, text, object);
    if (!is_number(object))
        return pad(r, "", body, &format, format.align ? format.align : (char)'<');
    Text head = {.job = r->job};
    if (*body == '-')
        text_add_bytes(&head, body++, 1);
    else if (format.sign && format.sign != '-')
        text_add_bytes(&head, &format.sign, 1);
    if (format.is_alternate && format.letter && strchr("xXob", format.letter))
        text_printf(&head, "0%c", format.letter);
    body = format.grouping ? with_groups(r, body, format.grouping) : body;
    return pad(r, text_string(&head), body, &format, format.align ? format.align : (char)'>');
}
