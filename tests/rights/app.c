/* The app of withdrawn.test.mjs on raw connections. It reads just enough JSON for that client. */

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gangway.h"

static GangwayBridge *bridge;
static const char *change;
static bool look_writes;

static void say(const char *event) {
    printf("{\"event\":\"%s\"}\n", event);
    fflush(stdout);
}

static void send(uint64_t connection, const char *line) {
    gangway_write(bridge, connection, line, strlen(line), NULL);
}

/* Returns the id of the external grant, which comes first in the status. */
static uint64_t block_until_calls(int count) {
    for (;; usleep(1000)) {
        char *status;
        if (gangway_status(bridge, &status) != GANGWAY_OK) exit(1);
        int running = 0;
        for (const char *at = status; (at = strstr(at, "\"running\"")); at++) running++;
        uint64_t grant = strtoull(strstr(status, "\"id\":") + 5, NULL, 10);
        gangway_string_free(status);
        if (running == count) return grant;
    }
}

static void block(uint64_t connection) {
    say("blocked");
    uint64_t grant = block_until_calls(2);
    say("passed");
    if (!strcmp(change, "stop")) gangway_cancel_calls(bridge, grant);
    if (!strcmp(change, "revoke")) gangway_revoke(bridge, grant);
    if (!strcmp(change, "external_off")) gangway_set_external_access(bridge, false);
    if (!strcmp(change, "close")) gangway_close(bridge, NULL);
    if (!strcmp(change, "observe")) gangway_set_permission(bridge, grant, "observe");
    if (!strcmp(change, "workspace")) gangway_set_workspaces(bridge, "[\"/elsewhere\"]");
    if (!strcmp(change, "forget")) gangway_forget_approvals(bridge, grant);
    if (!strcmp(change, "await_cancel")) block_until_calls(1);
    if (!strcmp(change, "replace")) {
        look_writes = true;
        /* Some JSON writers escape each slash. */
        send(connection,
             "{\"jsonrpc\":\"2.0\",\"method\":\"notifications\\/tools\\/list_changed\"}\n");
    }
}

#define TOOL(name, read_only)                                                                      \
    "{\"name\":\"" name "\",\"inputSchema\":{\"type\":\"object\"},"                                \
    "\"annotations\":{\"readOnlyHint\":" read_only "}}"
#define TOOLS(look)                                                                                \
    "{\"tools\":[" TOOL("block", "true") "," TOOL("write", "false") "," TOOL("look", look) "]}"

static void answer(uint64_t connection, const char *line) {
    const char *id = strstr(line, "\"id\":"), *result = "{}";
    if (!id) return;
    if (strstr(line, "\"initialize\"")) {
        result = "{\"protocolVersion\":\"2025-11-25\",\"capabilities\":{\"tools\":"
                 "{\"listChanged\":true}},\"serverInfo\":{\"name\":\"notes\",\"version\":\"1\"}}";
    } else if (strstr(line, "\"tools/list\"")) {
        result = look_writes ? TOOLS("false") : TOOLS("true");
    } else if (strstr(line, "\"tools/call\"")) {
        strstr(line, "\"block\"") ? block(connection) : say("ran");
        result = "{\"content\":[]}";
    }
    char reply[1024];
    snprintf(reply, sizeof reply, "{\"jsonrpc\":\"2.0\",%.*s,\"result\":%s}\n",
             (int)strcspn(id, ",}"), id, result);
    send(connection, reply);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    change = arguments[2];
    char options[256];
    snprintf(options, sizeof options,
             "{\"app\":\"notes\",\"workspaces\":[\".\"],\"approve\":true,"
             "\"externalGrant\":{\"permission\":\"%s\"}}",
             arguments[1]);
    if (gangway_new(options, &bridge) || gangway_open_raw(bridge)) return 1;
    say("ready");
    const char *approval = "\"always\"";
    struct pollfd watched[] = {{0, POLLIN, 0}, {(int)gangway_fileno(bridge), POLLIN, 0}};
    while (poll(watched, 2, -1) > 0 && !watched[0].revents) {
        for (GangwayNotice *notice; (notice = gangway_next(bridge, true));) {
            if (notice->kind == GANGWAY_NOTICE_LINES) {
                char *lines = strdup(notice->text), *rest = lines;
                for (char *line; (line = strsep(&rest, "\n"));) answer(notice->id, line);
                free(lines);
                gangway_consumed(bridge, notice->id);
            } else if (notice->kind == GANGWAY_NOTICE_ASK) {
                gangway_answer(bridge, notice->id, approval);
                approval = "\"deny\"";
            }
            gangway_notice_free(notice);
        }
    }
    gangway_free(bridge);
    return 0;
}
