// Payloads and entries that are read part by part.
#include <inttypes.h>
#include <string.h>

#include "internal.h"

const carrel_json *carrel_read(const char *place) {
    carrel_extension_values_option_json_t json;
    bool found = HOST(values_read, carrel_lend(place), &json) && json.is_some;
    return found ? carrel_parse(carrel_take(&json.val)) : NULL;
}

const char *carrel_read_text(const char *place) {
    extension_option_string_t text;
    bool found = HOST(values_read_text, carrel_lend(place), &text) && text.is_some;
    if (found && memchr(text.val.ptr, 0, text.val.len)) {
        // The parser replaces U+0000, so that it can hide nothing after it.
        extension_string_free(&text.val);
        const carrel_json *json = carrel_read(place);
        return json ? json->text : "";
    }
    return found ? carrel_take(&text.val) : "";
}

size_t carrel_count(const char *place) {
    uint32_t count;
    return HOST(values_count, carrel_lend(place), &count) ? count : 0;
}

static bool visit_range(const char *list, uint32_t start, uint32_t end, carrel_visitor *visit,
                        void *state) {
    for (uint32_t index = start; index < end; index++) {
        const void *mark = carrel_mark();
        if (!visit(carrel_format("%s/%" PRIu32, list, index), state)) {
            return false;
        }
        if (!carrel_has_outcome_since(mark)) {
            carrel_release_to(mark);
        }
    }
    return true;
}

bool carrel_each(const char *place, carrel_visitor *visit, void *state) {
    uint32_t count;
    return HOST(values_count, carrel_lend(place), &count) &&
           visit_range(place, 0, count, visit, state);
}

bool carrel_each_entry(carrel_visitor *visit, void *state) {
    carrel_extension_history_listing_t listing;
    if (!HOST(history_list_entries, CARREL_EXTENSION_HISTORY_SELECTION_BRANCH, &listing)) {
        return false;
    }
    const char *list = carrel_copy(listing.entries.ptr, listing.entries.len);
    bool goes_on = true;
    for (size_t index = 0; goes_on && index < listing.runs.len; index++) {
        carrel_extension_history_run_t run = listing.runs.ptr[index];
        goes_on = visit_range(list, run.start, run.end, visit, state);
    }
    carrel_extension_history_listing_free(&listing);
    return goes_on;
}
