// Making the C library's own files and variables see the session.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

// The library's list of variables, or -1 until something has asked for all of them.
extern char **__wasilibc_environ;

// What getenv has given out, which must stay where it is.
static struct variable {
    char *name, *value;
    struct variable *next;
} *known;
static bool is_active;

static char *owned(extension_string_t *string) {
    char *text = strndup(string->len ? (const char *)string->ptr : "", string->len);
    extension_string_free(string);
    return text;
}

void carrel_enter_folder(void) {
    is_active = true;
    extension_string_t folder;
    carrel_extension_types_error_t error;
    if (!carrel_extension_wasi_enter_folder(carrel_context(), &folder, &error)) {
        // WASI takes relative paths to start at the working folder all the same.
        carrel_extension_types_error_free(&error);
        return;
    }
    char *path = owned(&folder);
    if (!path || chdir(path) != 0) {
        carrel_fail("cannot enter the working folder");
    }
    free(path);
}

// Takes the place of the library's, which can only search a list. Asked by name, the host can ask
// the user for a variable, or else tell them that it was denied.
char *getenv(const char *name) {
    size_t length = strlen(name);
    // setenv writes to the list.
    for (char **entry = __wasilibc_environ; entry && entry != (char **)-1 && *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    for (struct variable *variable = known; variable; variable = variable->next) {
        if (strcmp(variable->name, name) == 0) {
            return variable->value;
        }
    }
    if (!is_active) {
        return NULL;
    }
    extension_option_string_t value;
    carrel_extension_types_error_t error;
    if (!carrel_extension_environment_get_variable(carrel_context(), carrel_lend(name), &value,
                                                   &error)) {
        carrel_extension_types_error_free(&error);
        return NULL;
    }
    if (!value.is_some) {
        return NULL;
    }
    struct variable *variable = malloc(sizeof *variable);
    if (!variable) {
        abort();
    }
    *variable = (struct variable){strdup(name), owned(&value.val), known};
    known = variable;
    return variable->value;
}
