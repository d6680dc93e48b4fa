// Misuse of the library, and many opens and closes. The argument says how many.

#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define main example_main
#include "../../bridge/c/examples/counter.c"
#undef main

#define FAILS(call, code, words) expect((call), (code), (words), __LINE__)
#define INVALID(call, words) FAILS(call, GANGWAY_INVALID_OPTION, words)

static void expect(GangwayCode got, GangwayCode code, const char *words, int line) {
    if (got == code && strstr(gangway_error_message(), words) != NULL) return;
    fprintf(stderr, "line %d: code %d, \"%s\"\n", line, got, gangway_error_message());
    exit(1);
}

static void null_bridges(void) {
    char *text = "old";
    INVALID(gangway_open(NULL), "bridge is a null pointer");
    INVALID(gangway_open_raw(NULL), "null");
    INVALID(gangway_close(NULL, NULL), "null");
    INVALID(gangway_suspend(NULL, NULL), "null");
    INVALID(gangway_resume(NULL, NULL), "null");
    INVALID(gangway_wake(NULL), "null");
    INVALID(gangway_report_calls(NULL, true, true), "null");
    INVALID(gangway_declare(NULL, GANGWAY_TOOLS, "{}"), "null");
    INVALID(gangway_remove(NULL, GANGWAY_TOOLS, "a"), "null");
    INVALID(gangway_reply(NULL, 1, GANGWAY_REPLY_TEXT, "", 0, NULL), "null");
    INVALID(gangway_progress(NULL, 1, 1, 1, NULL), "null");
    INVALID(gangway_address(NULL, &text), "null");
    assert(text == NULL);
    INVALID(gangway_status(NULL, &text), "null");
    INVALID(gangway_grant(NULL, NULL, &text), "null");
    INVALID(gangway_set_permission(NULL, 1, "auto"), "null");
    INVALID(gangway_forget_approvals(NULL, 1), "null");
    INVALID(gangway_cancel_calls(NULL, 1), "null");
    INVALID(gangway_revoke(NULL, 1), "null");
    INVALID(gangway_answer(NULL, 1, NULL), "null");
    INVALID(gangway_admit(NULL, 1, NULL), "null");
    INVALID(gangway_set_external_access(NULL, true), "null");
    INVALID(gangway_set_workspaces(NULL, "[]"), "null");
    INVALID(gangway_set_busy(NULL, NULL), "null");
    INVALID(gangway_write(NULL, 1, "", 0, NULL), "null");
    INVALID(gangway_consumed(NULL, 1), "null");
    INVALID(gangway_end(NULL, 1, "why"), "null");
    assert(gangway_fileno(NULL) == -1 && !gangway_wait(NULL, 0));
    assert(gangway_next(NULL, true) == NULL && gangway_is_cancelled(NULL, 1));
    assert(strcmp(gangway_error_name(), "GANGWAY_INVALID_OPTION") == 0);
    gangway_free(NULL);
    gangway_notice_free(NULL);
    gangway_string_free(NULL);
}

static void bad_options(void) {
    GangwayBridge *bridge;
    INVALID(gangway_new("{}", NULL), "null");
    INVALID(gangway_new(NULL, &bridge), "options is a null pointer");
    INVALID(gangway_new("{\"app\": \"\xff\"}", &bridge), "not UTF-8");
    INVALID(gangway_new("{\"app\":", &bridge), "EOF");
    INVALID(gangway_new("{\"app\": \"a\", \"tittle\": \"A\"}", &bridge), "options.tittle");
    INVALID(gangway_new("{\"app\": \"a\", \"approve\": 1}", &bridge), "true or false");
    assert(bridge == NULL);

    char *text;
    assert(gangway_new("{\"app\": \"Not a name\"}", &bridge) == GANGWAY_OK);
    INVALID(gangway_open(bridge), "Not a name");
    FAILS(gangway_status(bridge, &text), GANGWAY_CLOSED, "not open");
    gangway_free(bridge);
}

/* The result of a set-up that has been started. */
static char *result_of(GangwaySetup *setup) {
    char *result = NULL;
    while (!result) assert(gangway_setup_result(setup, 100, &result) == GANGWAY_OK);
    gangway_setup_free(setup);
    return result;
}

static void set_up_a_client(void) {
    GangwaySetup *setup;
    INVALID(gangway_install("counter", "{\"client\": []}", &setup), "options.client is not");
    const char *options = "{\"clients\": [\"cursor\"], \"dryRun\": true}";
    assert(gangway_install("counter", options, &setup) == GANGWAY_OK);
    char *result = result_of(setup);
    assert(strstr(result, "\"action\":\"add\""));
    gangway_string_free(result);
    assert(gangway_client_states("counter", options, &setup) == GANGWAY_OK);
    result = result_of(setup);
    assert(result[0] == '[' && strstr(result, "\"state\":\"absent\""));
    gangway_string_free(result);
    gangway_setup_free(NULL);
}

static void bad_arguments(GangwayBridge *bridge) {
    INVALID(gangway_open(bridge), "open already");
    INVALID(gangway_declare(bridge, 7, "{}"), "GangwayList");
    INVALID(gangway_declare(bridge, GANGWAY_TOOLS, NULL), "item is a null pointer");
    INVALID(gangway_declare(bridge, GANGWAY_TOOLS, "{\"name\": \"\xc3\"}"), "not UTF-8");
    INVALID(gangway_declare(bridge, GANGWAY_TOOLS, "[]"), "not a JSON object");
    INVALID(gangway_declare(bridge, GANGWAY_TOOLS, "{\"name\": \"a b\"}"), "\"a b\"");
    INVALID(gangway_declare(bridge, GANGWAY_TOOLS, "{\"name\": \"a\", \"input_schema\": {}}"),
            "input_schema");
    INVALID(gangway_declare(bridge, GANGWAY_RESOURCES, "{\"name\": \"a\"}"), "uri");
    INVALID(gangway_reply(bridge, 1, 0, "", 0, NULL), "GangwayReplyKind");
    INVALID(gangway_reply(bridge, 1, GANGWAY_REPLY_TEXT, NULL, 1, NULL), "data is a null");
    INVALID(gangway_reply(bridge, 1, GANGWAY_REPLY_TEXT, "a", (size_t)-1, NULL), "negative");
    INVALID(gangway_reply(bridge, 1, GANGWAY_REPLY_JSON, "{", 1, NULL), "not JSON");
    INVALID(gangway_progress(bridge, 1, NAN, 0, NULL), "finite");
    INVALID(gangway_status(bridge, NULL), "status is a null pointer");
    INVALID(gangway_set_workspaces(bridge, "[1]"), "workspaces[0]");
    INVALID(gangway_set_busy(bridge, "\x80"), "not UTF-8");
    INVALID(gangway_answer(bridge, 1, "once"), "expected value");
    INVALID(gangway_write(bridge, 1, "\xff", 1, NULL), "not UTF-8");
    INVALID(gangway_close(bridge, "{\"backIn\": 1}"), "backIn");

    char *text;
    FAILS(gangway_grant(bridge, "{\"permission\": \"confirm\"}", &text), GANGWAY_NO_APPROVER, "");
    assert(gangway_grant(bridge, NULL, &text) == GANGWAY_OK && strstr(text, "GANGWAY_TOKEN"));
    gangway_string_free(text);
}

// Takes the example's place for three calls, and gives each a reply that cannot be used.
static void bad_replies(GangwayBridge *bridge) {
    const struct {
        int kind;
        const char *data, *fault;
    } replies[] = {
        {GANGWAY_REPLY_TEXT, "\xff", "not UTF-8"},
        {GANGWAY_REPLY_JSON, "{", "not JSON"},
        {GANGWAY_REPLY_BYTES, "a", "MIME type"},
    };
    for (size_t i = 0; i < 3;) {
        GangwayNotice *notice = gangway_next(bridge, true);
        if (notice == NULL) {
            assert(gangway_wait(bridge, 60000));
        } else if (notice->kind == GANGWAY_NOTICE_CALL) {
            assert(strlen(notice->text) == notice->length && strcmp(notice->name, "call") == 0);
            INVALID(gangway_reply(bridge, notice->id, replies[i].kind, replies[i].data, 1, NULL),
                    replies[i].fault);
            i++;
        }
        gangway_notice_free(notice);
    }
}

// Each bridge is opened twice, so that both ways to open again are covered. It is also suspended once.
static void open_and_close(int times) {
    for (int i = 0; i < times; i += 2) {
        GangwayBridge *bridge = open_counter();
        bool resumed = false;
        assert(bridge != NULL && gangway_suspend(bridge, NULL) == GANGWAY_OK);
        assert(gangway_resume(bridge, &resumed) == GANGWAY_OK && resumed);
        assert(gangway_close(bridge, NULL) == GANGWAY_OK);
        assert(gangway_open_raw(bridge) == GANGWAY_OK);
        gangway_free(bridge);
    }
}

int main(int count, char **arguments) {
    assert(count == 2);
    null_bridges();
    bad_options();
    set_up_a_client();
    GangwayBridge *bridge = open_counter();
    bad_arguments(bridge);
    bad_replies(bridge);
    gangway_free(bridge);
    open_and_close(atoi(arguments[1]));
    return 0;
}
