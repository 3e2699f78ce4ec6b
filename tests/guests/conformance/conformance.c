// The extension that tests/conformance describes.
#include <assert.h>
#include <carrel_bindings.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool same(const char *left, const char *right) { return strcmp(left, right) == 0; }
static bool starts(const char *text, const char *start) { return strstr(text, start) == text; }
static const char *truth(bool value) { return value ? "true" : "false"; }

static void relay(const carrel_json *message) {
    const char *text = carrel_quote(carrel_text(message, "data.text"));
    const char *via = carrel_quote(carrel_format("%s c", carrel_text(message, "data.via")));
    carrel_emit("to-rust", carrel_format("{\"text\": %s, \"via\": %s}", text, via));
}

// Text that is put together over many visits.
typedef struct {
    FILE *file;
    int count;
} output;

static const char *field(const char *place, const char *key) {
    return carrel_read_text(carrel_format("%s/%s", place, key));
}

static bool scan_entry(const char *entry, void *state) {
    output *notes = state;
    notes->count++;
    if (same(field(entry, "customType"), "note")) {
        fprintf(notes->file, " %s", field(entry, "data"));
    }
    return true;
}

static void scan(const char *_) {
    char *text;
    size_t length;
    output notes = {open_memstream(&text, &length), 0};
    carrel_each_entry(scan_entry, &notes);
    fclose(notes.file);
    carrel_notify("%d entries:%s", notes.count, text);
    free(text);
}

static bool redact_part(const char *part, void *state) {
    output *parts = state;
    const char *comma = parts->count++ ? "," : "";
    const char *text = field(part, "text"), *secret = strstr(text, "SECRET");
    if (secret) {
        text = carrel_format("%.*shidden%s", (int)(secret - text), text, secret + strlen("SECRET"));
        fprintf(parts->file, "%s{\"%s\":null,\"text\":%s}", comma, part, carrel_quote(text));
    } else {
        fprintf(parts->file, "%s\"%s\"", comma, part);
    }
    return true;
}

static bool redact_message(const char *message, void *state) {
    output *messages = state;
    if (!same(field(message, "role"), "custom")) {
        const char *comma = messages->count++ ? "," : "";
        fprintf(messages->file, "%s{\"%s\":null,\"content\":[", comma, message);
        carrel_each(carrel_format("%s/content", message), redact_part,
                    &(output){messages->file, 0});
        fputs("]}", messages->file);
    }
    return true;
}

static void redact(const char *event) {
    char *text;
    size_t length;
    output messages = {open_memstream(&text, &length), 0};
    carrel_each(carrel_format("%s/messages", event), redact_message, &messages);
    fclose(messages.file);
    carrel_answer(carrel_format("{\"messages\":[%s]}", text));
    free(text);
}

static void start(const carrel_json *event) {
    carrel_notify("start %s", carrel_text(event, "reason"));
}

static void flags(const char *_) {
    const char *loud = truth(carrel_flag_is_set("loud"));
    carrel_notify("greeting=%s loud=%s", carrel_flag_text("greeting"), loud);
}

static void idle(const char *_) { carrel_notify("idle=%s", truth(carrel_is_idle())); }

static void visit(const char *_) {
    static int visits;
    carrel_notify("visit %d", ++visits);
}

static void propose(const carrel_json *event) {
    if (same(carrel_text(event, "update.name"), "secret")) {
        carrel_answer("{\"cancel\": true}");
    } else if (same(carrel_text(event, "update.name"), "wip")) {
        carrel_answer("{\"update\": {\"name\": \"draft\"}}");
    }
}

static void echo(const carrel_json *event) {
    if (starts(carrel_text(event, "name"), "echo")) {
        carrel_set_session_name(carrel_format("%s!", carrel_text(event, "name")));
    }
}

static void set_name(const char *name) { carrel_set_session_name(name); }

static void show_name(const char *_) {
    const char *name = carrel_session_name();
    carrel_notify("%s", name ? name : "unnamed");
}

static void gate(const carrel_json *call) {
    const char *command = carrel_text(call, "input.command");
    assert(!same(command, "crash"));
    if (same(command, "throw")) {
        carrel_fail("the gate broke");
    } else if (starts(command, "peek ")) {
        carrel_read_file(command + strlen("peek "), NULL);
        carrel_catch();
    } else if (strstr(command, "rm -rf")) {
        carrel_block("not %s", command);
    } else if (starts(command, "sudo") && !carrel_confirm("As root?", command)) {
        carrel_block("declined");
    }
}

static void count(const carrel_json *arguments) {
    int to = carrel_number(arguments, "to", 0);
    for (int number = 1; number <= to; number++) {
        carrel_progress("at %d", number);
    }
    carrel_reply("counted to %d, idle=%s", to, truth(carrel_is_idle()));
}

static void stall(const carrel_json *_) {
    carrel_progress("waiting");
    if (!carrel_sleep(600000) && carrel_catch()->kind == CARREL_CANCELLED) {
        carrel_notify("tidied up");
    }
    carrel_reply("stopped");
}

static void order(const char *_) {
    const char *drink = carrel_select("Which drink?", (const char *[]){"tea", "coffee"}, 2);
    if (!drink) {
        carrel_notify("nothing");
        return;
    }
    const char *name = carrel_input("For whom?");
    carrel_notify("%s for %s", drink, name ? name : "nobody");
}

static void save(const char *text) { carrel_write_file("saved.txt", text, strlen(text)); }

static void show_file(const char *path) {
    size_t length;
    const char *text = carrel_read_file(path, &length);
    const carrel_error *error = carrel_catch();
    if (text) {
        carrel_notify("%.*s", (int)(length - (length && text[length - 1] == '\n')), text);
    } else if (error->kind == CARREL_DENIED) {
        carrel_notify("denied");
    } else {
        carrel_notify("%s", same(error->detail, "ENOENT") ? "no such file" : error->detail);
    }
}

static void leave(const char *how) {
    carrel_extension_control_outcome_t outcome;
    carrel_check(carrel_extension_control_new_session(carrel_context(), carrel_origin(), NULL,
                                                      &outcome, carrel_error_slot()));
    if (carrel_append_entry("late", NULL) && same(how, "aloud")) {
        carrel_notify("queued=%s", truth(outcome.tag == CARREL_EXTENSION_CONTROL_OUTCOME_QUEUED));
    }
}

static void late(const char *_) {
    int found = 0;
    for (const carrel_json *entry = carrel_branch()->first; entry; entry = entry->next) {
        found += same(carrel_text(entry, "customType"), "late");
    }
    carrel_notify("%d late", found);
}

static void crash(const char *_) { assert(!"the command crashed"); }

// Makes each turn need this instance.
static void before_turn(const carrel_json *_) {}

static void prompt(const char *text) {
    if (carrel_send_user_message(text) && carrel_wait_for_idle()) {
        carrel_notify("idle again");
    }
}

void carrel_activate(void) {
    // In one session, the tools and flags of the five would clash.
    if (carrel_variable("CONFORMANCE_RELAY")) {
        carrel_listen("to-c", relay);
        return;
    }
    if (carrel_variable("CONFORMANCE_LAZY")) {
        carrel_command("scan", "", scan);
        carrel_on_lazily("context", redact);
        return;
    }
    carrel_text_flag("greeting", "What to say", "Hello");
    carrel_boolean_flag("loud", "Whether to shout", false);
    carrel_on("session_start", start);
    carrel_on("session_before_metadata_change", propose);
    carrel_on("session_info_changed", echo);
    carrel_on("before_agent_start", before_turn);
    carrel_on("tool_call", gate);
    carrel_tool("count", "Counts aloud", "{\"type\": \"object\"}", count);
    carrel_tool("stall", "Waits to be aborted", "{\"type\": \"object\"}", stall);
    carrel_command("flags", "", flags);
    carrel_command("idle", "", idle);
    carrel_command("visit", "", visit);
    carrel_command("rename", "", set_name);
    carrel_command("name", "", show_name);
    carrel_command("order", "", order);
    carrel_command("save", "", save);
    carrel_command("read", "", show_file);
    carrel_command("leave", "", leave);
    carrel_command("late", "", late);
    carrel_command("crash", "", crash);
    carrel_command("prompt", "", prompt);
}
