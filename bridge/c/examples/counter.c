// An app with a counter that MCP clients can raise. While it runs, try:
//
//     gangway call counter count
//     gangway call counter quit

#include <stdio.h>
#include <string.h>

#include "gangway.h"

static const char *const TOOLS[] = {
    "{\"name\": \"count\", \"description\": \"Adds one to the counter, and returns it.\"}",
    "{\"name\": \"quit\", \"description\": \"Ends the app.\"}",
};

// Makes a bridge, declares the tools and opens the bridge. Returns NULL after a failure.
static GangwayBridge *open_counter(void) {
    GangwayBridge *bridge;
    GangwayCode code = gangway_new("{\"app\": \"counter\", \"title\": \"Counter\"}", &bridge);
    for (size_t i = 0; code == GANGWAY_OK && i < sizeof TOOLS / sizeof *TOOLS; i++) {
        code = gangway_declare(bridge, GANGWAY_TOOLS, TOOLS[i]);
    }
    if (code != GANGWAY_OK || gangway_open(bridge) != GANGWAY_OK) {
        fprintf(stderr, "counter: %s\n", gangway_error_message());
        gangway_free(bridge);
        return NULL;
    }
    return bridge;
}

// Runs one tool call and replies to it. A tool with arguments would read them from the JSON in
// `call->text`. Returns false if the app should quit.
static bool run_tool(GangwayBridge *bridge, const GangwayNotice *call, int *counter) {
    if (strcmp(call->subject, "quit") == 0) {
        gangway_reply(bridge, call->id, GANGWAY_REPLY_TEXT, "Goodbye.", 8, NULL);
        return false;
    }
    char json[32];
    int length = snprintf(json, sizeof json, "{\"count\": %d}", ++*counter);
    gangway_reply(bridge, call->id, GANGWAY_REPLY_JSON, json, (size_t)length, NULL);
    return true;
}

int main(void) {
    GangwayBridge *bridge = open_counter();
    if (bridge == NULL) return 1;

    int counter = 0;
    for (bool goes_on = true; goes_on;) {
        // An app with an event loop watches gangway_fileno(bridge) there, in place of this wait.
        gangway_wait(bridge, 60000);
        GangwayNotice *notice;
        while (goes_on && (notice = gangway_next(bridge, true)) != NULL) {
            if (notice->kind == GANGWAY_NOTICE_CALL) goes_on = run_tool(bridge, notice, &counter);
            gangway_notice_free(notice);
        }
    }
    gangway_free(bridge);
    return 0;
}
