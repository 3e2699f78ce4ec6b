// The host's functions, with C's strings.
#include "internal.h"

static const char *take_optional(extension_option_string_t *string) {
    return string->is_some ? carrel_take(&string->val) : NULL;
}

// Gives a flag's text, or NULL, and says whether it is a boolean that is true.
static const char *read_flag(const char *name, bool *is_set) {
    carrel_extension_registry_option_flag_value_t flag;
    *is_set = false;
    if (!HOST(registry_get_flag, carrel_lend(name), &flag) || !flag.is_some) {
        return NULL;
    }
    if (flag.val.tag == CARREL_EXTENSION_REGISTRY_FLAG_VALUE_TEXT) {
        return carrel_take(&flag.val.val.text);
    }
    *is_set = flag.val.val.boolean;
    return NULL;
}

bool carrel_flag_is_set(const char *name) {
    bool is_set;
    return read_flag(name, &is_set) || is_set;
}

const char *carrel_flag_text(const char *name) {
    bool is_set;
    return read_flag(name, &is_set);
}

typedef struct {
    const char *id, *cwd;
    bool has_ui;
} facts;

static facts session_facts(void) {
    carrel_extension_session_info_t info;
    if (!HOST(session_get_info, &info)) {
        return (facts){0};
    }
    facts taken = {carrel_take(&info.id), carrel_take(&info.cwd), info.has_ui};
    carrel_extension_session_info_free(&info);
    return taken;
}

const char *carrel_session_id(void) { return session_facts().id; }
const char *carrel_cwd(void) { return session_facts().cwd; }
bool carrel_has_ui(void) { return session_facts().has_ui; }

bool carrel_is_idle(void) {
    bool idle;
    return HOST(session_is_idle, &idle) && idle;
}

bool carrel_wait_for_idle(void) { return HOST(session_wait_for_idle, carrel_origin()); }

const char *carrel_session_name(void) {
    extension_option_string_t name;
    return HOST(session_get_session_name, &name) ? take_optional(&name) : NULL;
}

bool carrel_set_session_name(const char *name) {
    return HOST(session_set_session_name, carrel_lend(name));
}

const carrel_json *carrel_branch(void) {
    extension_string_t entries;
    bool given = HOST(history_get_entries, CARREL_EXTENSION_HISTORY_SELECTION_BRANCH, &entries);
    return given ? carrel_parse(carrel_take(&entries)) : NULL;
}

bool carrel_append_entry(const char *custom_type, const char *json) {
    return HOST(history_append_entry, carrel_lend(custom_type), carrel_lend(json));
}

bool carrel_send_user_message(const char *text) {
    return HOST(messages_send_user_message, carrel_origin()->call, carrel_lend(carrel_quote(text)),
                carrel_lend("{}"));
}

bool carrel_reload(void) {
    carrel_extension_control_outcome_t outcome;
    return HOST(control_reload, carrel_origin(), &outcome);
}

bool carrel_emit(const char *channel, const char *json) {
    return HOST(bus_emit, carrel_lend(channel), carrel_lend(json ? json : "null"));
}

bool carrel_progress(const char *format, ...) {
    FORMAT_INTO(text);
    return HOST(calls_report_progress, carrel_origin()->call,
                carrel_lend(carrel_text_result(text)));
}

bool carrel_is_aborted(void) {
    bool aborted;
    return !HOST(calls_is_aborted, carrel_origin()->call, &aborted) || aborted;
}

bool carrel_sleep(uint32_t milliseconds) {
    return HOST(timers_sleep, carrel_origin(), milliseconds);
}

bool carrel_notify(const char *format, ...) {
    FORMAT_INTO(text);
    return HOST(ui_notify, carrel_lend(text), CARREL_EXTENSION_UI_SEVERITY_INFO);
}

bool carrel_set_status(const char *key, const char *text) {
    return HOST(ui_set_status, carrel_lend(key), carrel_lend(text));
}

bool carrel_confirm(const char *title, const char *message) {
    bool yes;
    return HOST(ui_confirm, carrel_origin(), carrel_lend(title), carrel_lend(message), NULL,
                &yes) &&
           yes;
}

const char *carrel_select(const char *title, const char *const *options, size_t count) {
    extension_list_string_t list = {carrel_allocate(count * sizeof *list.ptr), count};
    for (size_t index = 0; index < count; index++) {
        list.ptr[index] = *carrel_lend(options[index]);
    }
    extension_option_string_t choice;
    bool asked = HOST(ui_select, carrel_origin(), carrel_lend(title), &list, NULL, &choice);
    return asked ? take_optional(&choice) : NULL;
}

const char *carrel_input(const char *title) {
    extension_option_string_t text;
    bool asked = HOST(ui_input, carrel_origin(), carrel_lend(title), NULL, NULL, &text);
    return asked ? take_optional(&text) : NULL;
}

bool carrel_log(const char *format, ...) {
    FORMAT_INTO(text);
    return HOST(log_write, CARREL_EXTENSION_LOG_LEVEL_INFO, carrel_lend(text));
}

const char *carrel_read_file(const char *path, size_t *length) {
    extension_list_u8_t bytes = {0};
    bool read = HOST(files_read, carrel_lend(path), 0, NULL, &bytes);
    if (length) {
        *length = bytes.len;
    }
    return read ? carrel_take(&(extension_string_t){bytes.ptr, bytes.len}) : NULL;
}

bool carrel_write_file(const char *path, const void *content, size_t length) {
    extension_list_u8_t bytes = {(uint8_t *)content, length};
    carrel_extension_files_write_mode_t mode = {.tag = CARREL_EXTENSION_FILES_WRITE_MODE_REPLACE};
    return HOST(files_write, carrel_lend(path), &bytes, &mode);
}

const char *carrel_variable(const char *name) {
    extension_option_string_t value;
    return HOST(environment_get_variable, carrel_lend(name), &value) ? take_optional(&value) : NULL;
}
