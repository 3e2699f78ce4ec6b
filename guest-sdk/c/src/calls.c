// The functions that the host calls, and the state of the one call that is running.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef exports_carrel_extension_guest_failure_t failure;
typedef exports_carrel_extension_guest_option_json_t optional_json;

static carrel_extension_types_borrow_context_t context;

static struct {
    carrel_extension_types_origin_t origin;
    carrel_extension_types_error_t slot;
    const carrel_error *refusal;
    const char *answer, *failure;
} call;

carrel_extension_types_borrow_context_t carrel_context(void) { return context; }
carrel_extension_types_origin_t *carrel_origin(void) { return &call.origin; }
carrel_extension_types_error_t *carrel_error_slot(void) { return &call.slot; }

static const char *copy(extension_string_t string) { return carrel_copy(string.ptr, string.len); }

static carrel_error describe(const carrel_extension_types_error_t *error) {
    switch (error->tag) {
    case CARREL_EXTENSION_TYPES_ERROR_STALE: {
        const char *cause = copy(error->val.stale.ended_by);
        const char *message =
            carrel_format("epoch %" PRIu64 " was ended by %s", error->val.stale.held, cause);
        return (carrel_error){CARREL_STALE, message, cause};
    }
    case CARREL_EXTENSION_TYPES_ERROR_DENIED:
        return (carrel_error){CARREL_DENIED, copy(error->val.denied.message),
                              copy(error->val.denied.grant)};
    case CARREL_EXTENSION_TYPES_ERROR_LIMIT:
        return (carrel_error){CARREL_LIMIT, copy(error->val.limit.message),
                              copy(error->val.limit.name)};
    case CARREL_EXTENSION_TYPES_ERROR_INVALID:
        return (carrel_error){CARREL_INVALID, copy(error->val.invalid), ""};
    case CARREL_EXTENSION_TYPES_ERROR_CANCELLED:
        return (carrel_error){CARREL_CANCELLED, "aborted", ""};
    case CARREL_EXTENSION_TYPES_ERROR_UNSUPPORTED:
        return (carrel_error){CARREL_UNSUPPORTED, copy(error->val.unsupported), ""};
    case CARREL_EXTENSION_TYPES_ERROR_BUSY:
        return (carrel_error){CARREL_BUSY, copy(error->val.busy), ""};
    default:
        return (carrel_error){CARREL_FAILED, copy(error->val.failed.message),
                              copy(error->val.failed.code)};
    }
}

bool carrel_check(bool succeeded) {
    if (succeeded) {
        return true;
    }
    if (!call.refusal) {
        carrel_error *refusal = carrel_allocate(sizeof *refusal);
        *refusal = describe(&call.slot);
        call.refusal = refusal;
    }
    carrel_extension_types_error_free(&call.slot);
    return false;
}

const carrel_error *carrel_catch(void) {
    const carrel_error *refusal = call.refusal;
    call.refusal = NULL;
    return refusal;
}

bool carrel_has_outcome_since(const void *mark) {
    return carrel_is_allocated_since(mark, call.answer) ||
           carrel_is_allocated_since(mark, call.failure) ||
           carrel_is_allocated_since(mark, call.refusal);
}

void carrel_answer(const char *json) {
    call.answer = json ? carrel_copy(json, strlen(json)) : NULL;
}

void carrel_block(const char *format, ...) {
    FORMAT_INTO(reason);
    call.answer = carrel_format("{\"block\":true,\"reason\":%s}", carrel_quote(reason));
}

void carrel_reply(const char *format, ...) {
    FORMAT_INTO(text);
    call.answer = carrel_text_result(text);
}

void carrel_fail(const char *format, ...) {
    FORMAT_INTO(message);
    call.failure = message;
}

// The generated bindings free what an export returns.
static void hand_over(extension_string_t *to, const char *text) {
    const extension_string_t *valid = carrel_lend(text);
    extension_string_dup_n(to, (const char *)valid->ptr, valid->len);
}

// Ends the call. `answer` is NULL for one that has none.
static bool finish(extension_string_t *answer, failure *error) {
    const char *message = call.failure ? call.failure : call.refusal ? call.refusal->message : NULL;
    if (message) {
        hand_over(&error->message, message);
        error->trace.is_some = false;
    } else if (answer && call.answer) {
        hand_over(answer, call.answer);
    }
    memset(&call, 0, sizeof call);
    carrel_release_to(NULL);
    return !message;
}

static void run(carrel_handler *handler, const char *name, const char *payload) {
    const carrel_json *json = carrel_parse(payload);
    if (!handler) {
        carrel_fail("nothing is registered for `%s`", name);
    } else if (!json) {
        carrel_fail("the JSON for `%s` is nested too deeply", name);
    } else {
        handler(json);
    }
}

static void run_lazily(carrel_lazy_handler *handler, const char *payload) {
    // It starts with the place, which needs no escapes: ["PLACE",
    const char *start = payload + strlen("[\"");
    const char *place = carrel_copy(start, strcspn(start, "\""));
    handler(place);
    HOST(values_release, carrel_lend(place));
}

bool exports_carrel_extension_guest_activate(carrel_extension_types_own_context_t given,
                                             failure *error) {
    context = carrel_extension_types_borrow_context(given);
    // Nothing ever exits, which is when a full buffer would be written.
    setvbuf(stdout, NULL, _IOLBF, 0);
    carrel_enter_folder();
    carrel_activate();
    return finish(NULL, error);
}

bool exports_carrel_extension_guest_handle_event(uint32_t id, uint32_t handler,
                                                 extension_string_t *name,
                                                 extension_string_t *payload, optional_json *answer,
                                                 failure *error) {
    call.origin.call = id;
    const char *event = carrel_take(name), *json = carrel_take(payload);
    carrel_lazy_handler *lazy = carrel_find_lazy_handler(handler);
    if (lazy) {
        run_lazily(lazy, json);
    } else {
        run(carrel_find_handler(handler), event, json);
    }
    answer->is_some = call.answer != NULL;
    return finish(&answer->val, error);
}

bool exports_carrel_extension_guest_run_tool(uint32_t id, extension_string_t *name,
                                             extension_string_t *tool_call_id,
                                             extension_string_t *arguments,
                                             extension_string_t *answer, failure *error) {
    call.origin.call = id;
    call.answer = "{\"content\":[]}";
    extension_string_free(tool_call_id);
    const char *tool = carrel_take(name);
    run(carrel_find_tool(tool), tool, carrel_take(arguments));
    if (!call.answer) {
        carrel_fail("the tool `%s` answered with NULL", tool);
    }
    return finish(answer, error);
}

bool exports_carrel_extension_guest_run_command(uint32_t id, extension_string_t *name,
                                                extension_string_t *arguments, failure *error) {
    call.origin.call = id;
    const char *command = carrel_take(name), *text = carrel_take(arguments);
    carrel_command_handler *handler = carrel_find_command(command);
    if (handler) {
        handler(text);
    } else {
        carrel_fail("nothing is registered for `/%s`", command);
    }
    return finish(NULL, error);
}

bool exports_carrel_extension_guest_run_hook(uint32_t id, extension_string_t *hook,
                                             extension_string_t *payload, optional_json *answer,
                                             failure *error) {
    (void)id;
    (void)answer;
    extension_string_free(payload);
    carrel_fail("the C SDK does not support the hook `%s`", carrel_take(hook));
    return finish(NULL, error);
}

// Takes the place of the C library's, so that the host's report of the trap says what failed.
_Noreturn void __assert_fail(const char *condition, const char *file, int line,
                             const char *function) {
    const char *format = "%s:%d: %s: assertion failed: %s";
    HOST(log_report_panic, carrel_lend(carrel_format(format, file, line, function, condition)));
    abort();
}

// The bindings refer to this, to pull in a description of the world that `carrel build` adds later.
void __component_type_object_force_link_extension(void) {}
