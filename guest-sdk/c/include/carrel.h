// Carrel's SDK for C. Define carrel_activate, and register handlers in it.
//
// Memory: whatever a function here gives you lasts until your handler returns, and you never free
// it. Whatever you pass is copied. Text is UTF-8; other bytes become U+FFFD.
//
// Errors: a function that the host refuses gives false or NULL. Unless you take the refusal with
// carrel_catch, your handler fails with it when it returns. A gate that fails blocks the tool.
//
// An extension in C takes one call at a time: while a handler waits, no other can run.
#ifndef CARREL_H
#define CARREL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CARREL_PRINTF __attribute__((format(printf, 1, 2)))

// JSON

typedef enum {
    CARREL_NULL,
    CARREL_BOOLEAN,
    CARREL_NUMBER,
    CARREL_STRING,
    CARREL_ARRAY,
    CARREL_OBJECT,
} carrel_kind;

typedef struct carrel_json {
    carrel_kind kind;
    bool boolean;
    double number;
    // A string's content, or else "". U+0000 becomes U+FFFD, so that it can hide nothing after it.
    const char *text;
    // This value's name within an object, or else "".
    const char *key;
    // The first item of an array or object, and the item after this one. Either may be NULL.
    const struct carrel_json *first, *next;
    // This value as it was written, without a terminator.
    const char *source;
    size_t source_length;
} carrel_json;

// Gives NULL if `text` is not JSON. The result points into `text`.
const carrel_json *carrel_parse(const char *text);
// Follows a path such as "input.command" or "content.0.text". Gives NULL if nothing is there.
const carrel_json *carrel_get(const carrel_json *json, const char *path);
// The string at a path, or else "".
const char *carrel_text(const carrel_json *json, const char *path);
// The number at a path, or else `otherwise`.
double carrel_number(const carrel_json *json, const char *path, double otherwise);
// A value as JSON text; "null" for NULL.
const char *carrel_serialize(const carrel_json *json);
// Text as a JSON string, with its quotation marks.
const char *carrel_quote(const char *text);
const char *carrel_format(const char *format, ...) CARREL_PRINTF;

// Registering

// You define this. It runs once in each instance, and each session has an instance of its own.
void carrel_activate(void);

typedef void carrel_handler(const carrel_json *payload);
typedef void carrel_command_handler(const char *arguments);

bool carrel_on(const char *event, carrel_handler *handler);
// As carrel_on, but the payload is only {"type": EVENT}, and no capability is needed.
bool carrel_on_timing(const char *event, carrel_handler *handler);
// The payload is {"channel", "data", "sender", "own"}.
bool carrel_listen(const char *channel, carrel_handler *handler);
// `schema` is the JSON Schema of the arguments, which are the handler's payload.
bool carrel_tool(const char *name, const char *description, const char *schema,
                 carrel_handler *handler);
bool carrel_command(const char *name, const char *description, carrel_command_handler *handler);
bool carrel_boolean_flag(const char *name, const char *description, bool initial);
// `initial` may be NULL.
bool carrel_text_flag(const char *name, const char *description, const char *initial);

// Answering. The last answer counts, and a failure wins over any.

// From a tool_call handler: stops the tool, for this reason.
void carrel_block(const char *format, ...) CARREL_PRINTF;
// From a tool: its result is this text.
void carrel_reply(const char *format, ...) CARREL_PRINTF;
// From an event handler or a tool: its result is this JSON text.
void carrel_answer(const char *json);
// Makes the call fail. The instance lives on. You still have to return.
void carrel_fail(const char *format, ...) CARREL_PRINTF;

// Refusals

typedef enum {
    CARREL_STALE,
    CARREL_DENIED,
    CARREL_LIMIT,
    CARREL_INVALID,
    CARREL_CANCELLED,
    CARREL_UNSUPPORTED,
    CARREL_BUSY,
    CARREL_FAILED,
} carrel_refusal;

typedef struct {
    carrel_refusal kind;
    const char *message;
    // By kind: what ended the epoch, the grant that would allow it, the limit's name, or a code
    // such as "ENOENT". Otherwise "".
    const char *detail;
} carrel_error;

// Takes the first refusal since the handler began or this was last called. NULL if there is none.
const carrel_error *carrel_catch(void);

// The session

bool carrel_flag_is_set(const char *name);
// NULL if the flag has no value.
const char *carrel_flag_text(const char *name);
const char *carrel_session_id(void);
const char *carrel_cwd(void);
bool carrel_is_idle(void);
// Unless the session is idle already, this is refused: the turn may need your handlers.
bool carrel_wait_for_idle(void);
// NULL if the session has no name.
const char *carrel_session_name(void);
bool carrel_set_session_name(const char *name);
// The entries from the root of the history to its leaf. For a long one, use carrel_each_entry.
const carrel_json *carrel_branch(void);
bool carrel_append_entry(const char *custom_type, const char *json);
bool carrel_send_user_message(const char *text);
// Asks for a reload, which happens after your handler has returned.
bool carrel_reload(void);
bool carrel_emit(const char *channel, const char *json);

// Reading part by part. A place is text that names a part of a payload or an entry. Add "/KEY" or
// "/INDEX" to go deeper. In an answer, a place as a JSON string stands for what is there.

typedef void carrel_lazy_handler(const char *place);
// Gives whether to go on.
typedef bool carrel_visitor(const char *place, void *state);

// As carrel_on, for an event that holds the conversation. The place lasts until the handler
// returns.
bool carrel_on_lazily(const char *event, carrel_lazy_handler *handler);
// The value at a place, or NULL.
const carrel_json *carrel_read(const char *place);
// The string at a place, or else "".
const char *carrel_read_text(const char *place);
// How many items or members are at a place.
size_t carrel_count(const char *place);
// Visits each item of the list at a place, and gives whether it reached the end. What a visit was
// given is freed when it returns, so that a history of any length fits.
bool carrel_each(const char *place, carrel_visitor *visit, void *state);
// As carrel_each, for the entries from the root of the history to its leaf.
bool carrel_each_entry(carrel_visitor *visit, void *state);

// The running call

bool carrel_progress(const char *format, ...) CARREL_PRINTF;
// A call that is aborted must return soon. Ask this in long loops.
bool carrel_is_aborted(void);
// Refused as CARREL_CANCELLED if the call is aborted.
bool carrel_sleep(uint32_t milliseconds);

// The person. A dialog that is dismissed, or that nobody can answer, gives false or NULL.

bool carrel_has_ui(void);
bool carrel_notify(const char *format, ...) CARREL_PRINTF;
// NULL removes the text.
bool carrel_set_status(const char *key, const char *text);
bool carrel_confirm(const char *title, const char *message);
const char *carrel_select(const char *title, const char *const *options, size_t count);
const char *carrel_input(const char *title);
bool carrel_log(const char *format, ...) CARREL_PRINTF;

// The machine. The C library's own fopen and getenv work too, under the same grants.

// The content has a terminator after it. `length` may be NULL.
const char *carrel_read_file(const char *path, size_t *length);
bool carrel_write_file(const char *path, const void *content, size_t length);
// NULL if it is not set.
const char *carrel_variable(const char *name);

#endif
