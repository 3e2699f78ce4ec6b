// What the SDK's files share.
#ifndef CARREL_INTERNAL_H
#define CARREL_INTERNAL_H

#include <stdarg.h>

#include "carrel_bindings.h"

// Zeroed memory, which lasts until it is released.
void *carrel_allocate(size_t size);
// Frees what was allocated since the mark was taken, or with NULL everything.
const void *carrel_mark(void);
void carrel_release_to(const void *mark);
// Whether the call's answer, failure or refusal was allocated since the mark was taken.
bool carrel_has_outcome_since(const void *mark);
bool carrel_is_allocated_since(const void *mark, const void *memory);
char *carrel_copy(const void *bytes, size_t length);
const char *carrel_format_list(const char *format, va_list arguments);
// A tool's result, whole or partial, that is only text.
const char *carrel_text_result(const char *text);

// Declares `text` as what a printf-like function's arguments make.
#define FORMAT_INTO(text)                                                                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *text = carrel_format_list(format, arguments);                                      \
    va_end(arguments)

// Calls an import, such as HOST(ui_set_title, carrel_lend(title)).
#define HOST(function, ...)                                                                        \
    carrel_check(carrel_extension_##function(carrel_context(), ##__VA_ARGS__, carrel_error_slot()))

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

// Makes relative paths start at the working folder, and lets getenv ask the host.
void carrel_enter_folder(void);

// The registered functions, or NULL.
carrel_handler *carrel_find_handler(uint32_t number);
carrel_lazy_handler *carrel_find_lazy_handler(uint32_t number);
carrel_handler *carrel_find_tool(const char *name);
carrel_command_handler *carrel_find_command(const char *name);

#endif
