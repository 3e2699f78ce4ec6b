// Reading JSON.
#include <stdlib.h>
#include <string.h>

#include "internal.h"

// Twice what the host lets through by default, and far less than would fill the stack.
#define DEEPEST 256
#define DIGITS "0123456789"

static void skip_space(const char **at) { *at += strspn(*at, " \t\r\n"); }

static bool skip(const char **at, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*at, word, length) != 0) {
        return false;
    }
    *at += length;
    return true;
}

static bool skip_digits(const char **at) {
    size_t count = strspn(*at, DIGITS);
    *at += count;
    return count > 0;
}

// Reads the escape \uXXXX. Gives -1, and reads nothing, if that is not next.
static long read_unit(const char **at) {
    char digits[5] = {0};
    if (strncmp(*at, "\\u", 2) != 0) {
        return -1;
    }
    strncpy(digits, *at + 2, 4);
    if (strspn(digits, DIGITS "abcdefABCDEF") != 4) {
        return -1;
    }
    *at += 6;
    return strtol(digits, NULL, 16);
}

// Reads one escaped character, which may be a surrogate pair.
static long read_character(const char **at) {
    long code = read_unit(at);
    const char *after = *at;
    long low = code >= 0xD800 && code < 0xDC00 ? read_unit(&after) : -1;
    if (low >= 0xDC00 && low < 0xE000) {
        *at = after;
        return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    return code == 0 || (code >= 0xD800 && code < 0xE000) ? 0xFFFD : code;
}

static char *write_character(char *out, long code) {
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[rest] | code >> 6 * rest);
    while (rest--) {
        *out++ = (char)(0x80 | (code >> 6 * rest & 0x3F));
    }
    return out;
}

static const char *read_string(const char **at) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!skip(at, "\"")) {
        return NULL;
    }
    const char *end = *at;
    for (; *end != '"'; end++) {
        end += *end == '\\';
        if ((unsigned char)*end < ' ') {
            return NULL;
        }
    }
    // No escape is shorter than what it stands for.
    char *text = carrel_allocate((size_t)(end - *at) + 1), *out = text;
    while (*at < end) {
        const char *simple = **at == '\\' ? strchr(escapes, (*at)[1]) : NULL;
        if (**at != '\\') {
            *out++ = *(*at)++;
        } else if (simple) {
            *out++ = meanings[simple - escapes];
            *at += 2;
        } else {
            long code = read_character(at);
            if (code < 0) {
                return NULL;
            }
            out = write_character(out, code);
        }
    }
    *at = end + 1;
    return text;
}

static bool skip_number(const char **at) {
    skip(at, "-");
    if (!(skip(at, "0") || skip_digits(at)) || (skip(at, ".") && !skip_digits(at))) {
        return false;
    }
    if (!skip(at, "e") && !skip(at, "E")) {
        return true;
    }
    *at += **at == '+' || **at == '-';
    return skip_digits(at);
}

static carrel_json *read_value(const char **at, int depth);

static bool read_items(const char **at, int depth, carrel_json *parent, const char *closer) {
    skip_space(at);
    if (skip(at, closer)) {
        return true;
    }
    const carrel_json **link = &parent->first;
    do {
        const char *key = "";
        if (parent->kind == CARREL_OBJECT) {
            skip_space(at);
            key = read_string(at);
            skip_space(at);
            if (!key || !skip(at, ":")) {
                return false;
            }
        }
        carrel_json *item = read_value(at, depth + 1);
        if (!item) {
            return false;
        }
        item->key = key;
        *link = item;
        link = &item->next;
    } while (skip(at, ","));
    return skip(at, closer);
}

static carrel_json *read_value(const char **at, int depth) {
    skip_space(at);
    carrel_json *value = carrel_allocate(sizeof *value);
    *value = (carrel_json){.text = "", .key = "", .source = *at};
    bool valid = true;
    if (skip(at, "{")) {
        value->kind = CARREL_OBJECT;
        valid = depth < DEEPEST && read_items(at, depth, value, "}");
    } else if (skip(at, "[")) {
        value->kind = CARREL_ARRAY;
        valid = depth < DEEPEST && read_items(at, depth, value, "]");
    } else if (**at == '"') {
        value->kind = CARREL_STRING;
        valid = (value->text = read_string(at)) != NULL;
    } else if ((value->boolean = skip(at, "true")) || skip(at, "false")) {
        value->kind = CARREL_BOOLEAN;
    } else if (!skip(at, "null")) {
        value->kind = CARREL_NUMBER;
        value->number = strtod(*at, NULL);
        valid = skip_number(at);
    }
    value->source_length = (size_t)(*at - value->source);
    skip_space(at);
    return valid ? value : NULL;
}

const carrel_json *carrel_parse(const char *text) {
    const carrel_json *value = text ? read_value(&text, 0) : NULL;
    return value && !*text ? value : NULL;
}

static const carrel_json *item_named(const carrel_json *parent, const char *name, size_t length) {
    const carrel_json *found = NULL;
    bool by_index = parent->kind == CARREL_ARRAY && length && strspn(name, DIGITS) == length;
    unsigned long wanted = by_index ? strtoul(name, NULL, 10) : 0, index = 0;
    // Of two members with one name the last counts, as it does in JavaScript.
    for (const carrel_json *item = parent->first; item; item = item->next) {
        bool same = parent->kind == CARREL_OBJECT && strncmp(item->key, name, length) == 0 &&
                    !item->key[length];
        if (same || (by_index && index++ == wanted)) {
            found = item;
        }
    }
    return found;
}

const carrel_json *carrel_get(const carrel_json *json, const char *path) {
    while (json && *path) {
        size_t length = strcspn(path, ".");
        json = item_named(json, path, length);
        path += length + (path[length] == '.');
    }
    return json;
}

const char *carrel_text(const carrel_json *json, const char *path) {
    json = carrel_get(json, path);
    return json ? json->text : "";
}

double carrel_number(const carrel_json *json, const char *path, double otherwise) {
    json = carrel_get(json, path);
    return json && json->kind == CARREL_NUMBER ? json->number : otherwise;
}

const char *carrel_serialize(const carrel_json *json) {
    return json ? carrel_copy(json->source, json->source_length) : "null";
}
