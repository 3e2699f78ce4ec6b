// Memory that lasts for one call, and the text that is kept in it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct block {
    struct block *previous;
    max_align_t content[];
} block;

static block *latest;

void *carrel_allocate(size_t size) {
    block *made = size < SIZE_MAX - sizeof(block) ? calloc(1, sizeof(block) + size) : NULL;
    if (!made) {
        abort();
    }
    made->previous = latest;
    latest = made;
    return made->content;
}

const void *carrel_mark(void) { return latest; }

bool carrel_is_allocated_since(const void *mark, const void *memory) {
    const block *each = latest;
    while (each != mark && (const void *)each->content != memory) {
        each = each->previous;
    }
    return each != mark;
}

void carrel_release_to(const void *mark) {
    while (latest != mark) {
        block *previous = latest->previous;
        free(latest);
        latest = previous;
    }
}

char *carrel_copy(const void *bytes, size_t length) {
    return memcpy(carrel_allocate(length + 1), bytes, length);
}

const char *carrel_format_list(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = carrel_allocate(size);
    vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

const char *carrel_format(const char *format, ...) {
    FORMAT_INTO(text);
    return text;
}

const char *carrel_quote(const char *text) {
    size_t size = sizeof "\"\"";
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        size += *at < ' ' ? strlen("\\u0000") : *at == '"' || *at == '\\' ? 2 : 1;
    }
    char *quoted = carrel_allocate(size), *end = quoted;
    *end++ = '"';
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ') {
            end += sprintf(end, "\\u%04x", *at);
            continue;
        }
        if (*at == '"' || *at == '\\') {
            *end++ = '\\';
        }
        *end++ = (char)*at;
    }
    *end = '"';
    return quoted;
}

const char *carrel_text_result(const char *text) {
    return carrel_format("{\"content\":[{\"type\":\"text\",\"text\":%s}]}", carrel_quote(text));
}

// The length of the well-formed UTF-8 character at `at`, or 0.
static size_t character_length(const unsigned char *at) {
    if (*at < 0x80) {
        return 1;
    }
    size_t length = *at < 0xC2 ? 0 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : *at < 0xF5 ? 4 : 0;
    // The second byte rules out overlong forms, surrogates and whatever lies past U+10FFFF.
    unsigned lowest = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    unsigned highest = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    for (size_t index = 1; index < length; index++, lowest = 0x80, highest = 0xBF) {
        if (at[index] < lowest || at[index] > highest) {
            return 0;
        }
    }
    return length;
}

// Gives the length of `text` as valid UTF-8, and writes that to `out` unless it is NULL.
static size_t mend(const char *text, uint8_t *out) {
    size_t total = 0;
    while (*text) {
        size_t valid = character_length((const unsigned char *)text);
        size_t length = valid ? valid : strlen(REPLACEMENT_CHARACTER);
        if (out) {
            memcpy(out + total, valid ? text : REPLACEMENT_CHARACTER, length);
        }
        total += length;
        text += valid ? valid : 1;
    }
    return total;
}

// A string that is not UTF-8 would trap on its way to the host.
extension_string_t *carrel_lend(const char *text) {
    if (!text) {
        return NULL;
    }
    extension_string_t *string = carrel_allocate(sizeof *string + mend(text, NULL));
    string->ptr = (uint8_t *)(string + 1);
    string->len = mend(text, string->ptr);
    return string;
}

const char *carrel_take(extension_string_t *string) {
    const char *text = carrel_copy(string->ptr, string->len);
    extension_string_free(string);
    return text;
}
