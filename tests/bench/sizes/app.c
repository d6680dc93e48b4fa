// The size benchmark's app in C, as interfaces.py describes it. It reads just enough JSON for the
// benchmark's own client.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gangway.h"

static GangwayBridge *bridge;

static void declare(GangwayList list, const char *path) {
    FILE *file = fopen(path, "r");
    for (char line[4096]; fgets(line, sizeof line, file);) {
        if (gangway_declare(bridge, list, line) != GANGWAY_OK) exit(1);
    }
    fclose(file);
}

static void reply_with_file(uint64_t id, GangwayReplyKind kind, const char *path, const char *type) {
    static char content[16 << 20];
    FILE *file = fopen(path, "rb");
    gangway_reply(bridge, id, kind, content, fread(content, 1, sizeof content, file), type);
    fclose(file);
}

// Replies with the argument `text` still quoted and escaped, since this app has no JSON parser.
static void echo(const GangwayNotice *call) {
    const char *start = strstr(call->text, "\"text\":") + 7, *end = strchr(start, '}');
    gangway_reply(bridge, call->id, GANGWAY_REPLY_TEXT, start, (size_t)(end - start), NULL);
}

static void run(const GangwayNotice *call) {
    const char *tool = call->subject;
    if (!strcmp(tool, "hang")) return;
    if (!strcmp(tool, "echo")) return echo(call);
    if (!strcmp(tool, "text")) return reply_with_file(call->id, GANGWAY_REPLY_TEXT, tool, NULL);
    if (!strcmp(tool, "data")) return reply_with_file(call->id, GANGWAY_REPLY_JSON, tool, NULL);
    if (!strcmp(tool, "picture")) {
        return reply_with_file(call->id, GANGWAY_REPLY_BYTES, tool, "image/png");
    }
    char *status;
    if (!strcmp(tool, "status") && !gangway_status(bridge, &status)) gangway_string_free(status);
    const char *given = strstr(call->text, "\"count\":");
    for (int step = 1, count = given ? atoi(given + 8) : 0; step <= count; step++) {
        if (!strcmp(tool, "steps")) gangway_progress(bridge, call->id, step, count, NULL);
        else gangway_log(bridge, call->id, "info", NULL, "\"working\"");
    }
    gangway_reply(bridge, call->id, GANGWAY_REPLY_TEXT, "done", 4, NULL);
}

int main(int count, char **arguments) {
    if (count != 2 || gangway_new(arguments[1], &bridge) != GANGWAY_OK) return 1;
    declare(GANGWAY_TOOLS, "tools");
    declare(GANGWAY_RESOURCES, "resources");
    if (gangway_open(bridge) != GANGWAY_OK) return 1;
    puts("ready");
    fflush(stdout);
    for (;; gangway_wait(bridge, 60000)) {
        for (GangwayNotice *it; (it = gangway_next(bridge, true)); gangway_notice_free(it)) {
            if (it->kind == GANGWAY_NOTICE_CALL) run(it);
            if (it->kind == GANGWAY_NOTICE_ASK) gangway_answer(bridge, it->id, "\"once\"");
            if (it->kind == GANGWAY_NOTICE_READ) {
                reply_with_file(it->id, GANGWAY_REPLY_TEXT, "text", NULL);
            }
        }
    }
}
