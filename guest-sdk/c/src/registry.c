// What the extension has registered.
#include <stdlib.h>
#include <string.h>

#include "internal.h"

// An event handler has a number, and a tool or a command has a name.
typedef struct entry {
    struct entry *older;
    uint32_t number;
    carrel_handler *handler;
    carrel_lazy_handler *lazy_handler;
    carrel_command_handler *command;
    char name[];
} entry;

static entry *handlers, *tools, *commands;

static entry *find(entry *list, const char *name) {
    while (list && strcmp(list->name, name) != 0) {
        list = list->older;
    }
    return list;
}

static entry *add(entry **list, const char *name) {
    entry *added = calloc(1, sizeof *added + strlen(name) + 1);
    if (!added) {
        abort();
    }
    strcpy(added->name, name);
    added->older = *list;
    added->number = *list ? (*list)->number + 1 : 1;
    return *list = added;
}

static entry *find_or_add(entry **list, const char *name) {
    entry *found = find(*list, name);
    return found ? found : add(list, name);
}

static uint32_t add_handler(carrel_handler *handler) {
    add(&handlers, "")->handler = handler;
    return handlers->number;
}

static const entry *find_number(uint32_t number) {
    const entry *found = handlers;
    while (found && found->number != number) {
        found = found->older;
    }
    return found;
}

carrel_handler *carrel_find_handler(uint32_t number) {
    const entry *found = find_number(number);
    return found ? found->handler : NULL;
}

carrel_lazy_handler *carrel_find_lazy_handler(uint32_t number) {
    const entry *found = find_number(number);
    return found ? found->lazy_handler : NULL;
}

carrel_handler *carrel_find_tool(const char *name) {
    const entry *found = find(tools, name);
    return found ? found->handler : NULL;
}

carrel_command_handler *carrel_find_command(const char *name) {
    const entry *found = find(commands, name);
    return found ? found->command : NULL;
}

bool carrel_on(const char *event, carrel_handler *handler) {
    return HOST(registry_subscribe, carrel_lend(event), add_handler(handler),
                CARREL_EXTENSION_REGISTRY_INTEREST_CONTENT);
}

bool carrel_on_lazily(const char *event, carrel_lazy_handler *handler) {
    add(&handlers, "")->lazy_handler = handler;
    return HOST(registry_subscribe_lazily, carrel_lend(event), handlers->number, 0);
}

bool carrel_on_timing(const char *event, carrel_handler *handler) {
    return HOST(registry_subscribe, carrel_lend(event), add_handler(handler),
                CARREL_EXTENSION_REGISTRY_INTEREST_TIMING);
}

bool carrel_listen(const char *channel, carrel_handler *handler) {
    return HOST(bus_listen, carrel_lend(channel), add_handler(handler));
}

bool carrel_tool(const char *name, const char *description, const char *schema,
                 carrel_handler *handler) {
    carrel_extension_registry_tool_t tool = {
        .name = *carrel_lend(name),
        .label = *carrel_lend(name),
        .description = *carrel_lend(description),
        .parameters = *carrel_lend(schema),
        .options = *carrel_lend("{}"),
    };
    if (!HOST(registry_register_tool, &tool)) {
        return false;
    }
    find_or_add(&tools, name)->handler = handler;
    return true;
}

bool carrel_command(const char *name, const char *description, carrel_command_handler *handler) {
    carrel_extension_registry_command_t command = {
        .name = *carrel_lend(name),
        .description = *carrel_lend(description),
        .options = *carrel_lend("{}"),
    };
    if (!HOST(registry_register_command, &command)) {
        return false;
    }
    find_or_add(&commands, name)->command = handler;
    return true;
}

bool carrel_boolean_flag(const char *name, const char *description, bool initial) {
    carrel_extension_registry_flag_t flag = {
        .name = *carrel_lend(name),
        .description = *carrel_lend(description),
        .kind = CARREL_EXTENSION_REGISTRY_FLAG_KIND_BOOLEAN,
        .default_value = {true,
                          {CARREL_EXTENSION_REGISTRY_FLAG_VALUE_BOOLEAN, {.boolean = initial}}},
    };
    return HOST(registry_register_flag, &flag);
}

bool carrel_text_flag(const char *name, const char *description, const char *initial) {
    carrel_extension_registry_flag_t flag = {
        .name = *carrel_lend(name),
        .description = *carrel_lend(description),
        .kind = CARREL_EXTENSION_REGISTRY_FLAG_KIND_TEXT,
    };
    if (initial) {
        flag.default_value.is_some = true;
        flag.default_value.val.tag = CARREL_EXTENSION_REGISTRY_FLAG_VALUE_TEXT;
        flag.default_value.val.val.text = *carrel_lend(initial);
    }
    return HOST(registry_register_flag, &flag);
}
