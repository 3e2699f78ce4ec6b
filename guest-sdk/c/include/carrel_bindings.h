// For calling what carrel.h does not wrap. Each function of the WIT is in extension.h, as
// carrel_extension_INTERFACE_FUNCTION. What those give you is yours to free.
#ifndef CARREL_BINDINGS_H
#define CARREL_BINDINGS_H

#include "carrel.h"
#include "extension.h"

// The first argument of every function.
carrel_extension_types_borrow_context_t carrel_context(void);
// The second argument of those that wait.
carrel_extension_types_origin_t *carrel_origin(void);
// Text as an argument; NULL for NULL.
extension_string_t *carrel_lend(const char *text);
// Frees a string from the host, and gives a copy that lasts until the handler returns.
const char *carrel_take(extension_string_t *string);
// Somewhere for a function to put its error: the last argument of each.
carrel_extension_types_error_t *carrel_error_slot(void);
// Wraps a call that was given the slot. Keeps a refusal for carrel_catch, and gives `succeeded`.
bool carrel_check(bool succeeded);

#endif
