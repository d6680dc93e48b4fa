//! A call that outlasts `--detach-after` goes on as a job.

use gangway_bridge::GrantOptions;
use gangway_tests::Scratch;
use gangway_tests::wire::{
    Era, assert_fails, assert_still_running, call, cancel, content, delivery, job_of, names,
    notification, reply, request, text,
};
use serde_json::{Value, json};

use crate::Rig;

#[test]
fn the_answer_says_what_to_do_and_the_result_comes_as_often_as_asked() {
    for era in Era::BOTH {
        let mut rig = Rig::new(era);
        let answer = rig.child.ask(era.call(1, "render", json!({})));
        let job = job_of(&answer).unwrap();
        assert!(
            text(&answer).starts_with(&format!("Lab is still running \"render\" as job {job}."))
        );
        assert_fails(&answer, "unknown", "Do not call \"render\" again");
        assert_fails(
            &answer,
            "unknown",
            &format!(r#"gangway_job with {{"job": "{job}", "wait": 1}}"#),
        );
        assert_eq!(answer["result"]["resultType"] == "complete", era == Era::Modern);
        assert_eq!(job_of(&rig.ask_job(json!({"job": job}))), Some(job));

        let result = r#""result":{ "content":[],"structuredContent":{"n":1.50,"big":18446744073709551617} }"#;
        rig.app.method("tools/call");
        rig.app.send(format!(r#"{{"jsonrpc":"2.0",{result},"id":1}}"#));
        assert_eq!(rig.fence(), [Value::Null; 0]);
        for id in [1, 7] {
            rig.child.send(era.call(id, "gangway_job", json!({"job": job})));
            assert_eq!(
                rig.child.line().unwrap(),
                format!(r#"{{"jsonrpc":"2.0",{result},"id":{id}}}"#)
            );
        }
        assert_eq!(rig.child.finish(), [Value::Null; 0]);
    }
}

#[test]
fn the_tool_is_listed_unless_jobs_are_off_and_never_saved() {
    let scratch = Scratch::new();
    let list = |flags: &[&str]| {
        let mut child = scratch.connect(flags);
        child.open(Era::Legacy);
        let list = child.ask(request(1, "tools/list", json!({})));
        child.finish();
        names(&list, "tools")
            .iter()
            .filter(|name| name.starts_with("gangway_"))
            .map(|it| it.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(list(&[]), ["gangway_connect", "gangway_job"]);
    let mut app = scratch.lab(&["--page", "4"]);
    assert_eq!(list(&["--detach-after", "45"]), ["gangway_job"]);
    assert_eq!(list(&["--detach-after", "0"]), [""; 0]);
    let mut plain = scratch.connect(&["--detach-after", "0"]);
    assert_eq!(text(&plain.ask(call(1, "gangway_job", json!({})))), "done");
    app.kill();
    assert_eq!(list(&["--detach-after", "45"]), ["gangway_job"]);
    assert_eq!(list(&["--detach-after", "0"]), [""; 0]);
}

#[test]
fn a_repeat_reaches_the_app_only_after_the_result_was_fetched() {
    let mut rig = Rig::new(Era::Legacy);
    let (job, first) = rig.start_job(json!({"a": 1, "b": {"x": "é", "y": [2]}}));
    let repeat = r#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"arguments":{"b":{"y":[2.0],"x":"\u00e9"},"a":1},"name":"render"}}"#;
    rig.child.send(repeat);
    let refused = rig.child.reply_to(5);
    assert_fails(&refused, "not_sent", &job);
    assert_eq!((job_of(&refused), rig.fence()), (Some(&*job), vec![]));

    // The client's id is free again, and the app must not see it twice.
    let (other, second) = rig.start_job(json!({"a": 2}));
    assert_ne!(first["id"], second["id"]);
    rig.app.send(reply(&second, content("second")));
    rig.app.send(reply(&first, content("first")));
    assert_eq!([&job, &other].map(|job| text(&rig.result_of(job)).to_owned()), ["first", "second"]);
    rig.child.send(repeat);
    assert_eq!(
        rig.app.method("tools/call")["params"],
        serde_json::from_str::<Value>(repeat).unwrap()["params"].take()
    );
}

#[test]
fn a_reply_that_races_the_deadline_is_delivered_once() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "0.05"]);
    child.open(Era::Legacy);
    (0..200).for_each(|id| child.send(call(id, "sleep", json!({"ms": id / 2, "id": id}))));
    let mut jobs = 0;
    for id in 0..200 {
        let mut answer = child.reply_to(id);
        if let Some(job) = job_of(&answer) {
            (answer, jobs) = (child.await_job(Era::Legacy, job), jobs + 1);
        }
        let runs = scratch.calls("sleep").iter().filter(|it| it["message"]["id"] == id).count();
        let expected = if runs == 0 { Some("not_sent") } else { None };
        assert!(runs <= 1 && delivery(&answer) == expected, "{runs} runs, and {answer}");
    }
    assert!(jobs > 0);
    assert_eq!(child.finish(), [Value::Null; 0]);
}

#[test]
fn a_finished_result_outlives_the_app_and_a_running_job_does_not() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "0.2"]);
    child.open(Era::Legacy);
    let mut start =
        |tool| job_of(&child.ask(call(1, tool, json!({"ms": 1000})))).unwrap().to_owned();
    let [running, finished] = [start("hang"), start("sleep")];
    assert_eq!(text(&child.await_job(Era::Legacy, &finished)), "done");
    app.kill();
    assert_fails(&child.await_job(Era::Legacy, &running), "unknown", "may have run");
    let _app = scratch.lab(&[]);
    assert_eq!(text(&child.await_job(Era::Legacy, &finished)), "done");
    assert_eq!([scratch.calls("hang").len(), scratch.calls("sleep").len()], [1, 1]);

    let mut next = scratch.connect(&["--detach-after", "0.2"]);
    let unknown = next.ask(call(1, "gangway_job", json!({"job": finished})));
    assert!(unknown["result"]["isError"] == true && text(&unknown).contains("There is no job"));
}

#[cfg(unix)]
#[test]
fn a_stopped_app_still_gets_its_call_answered() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "0.2"]);
    child.open(Era::Legacy);
    app.stop();
    let answer = child.ask(call(1, "echo", json!({"text": "late"})));
    assert_fails(&answer, "unknown", "still running");
    // The socket has room for only the start of the first call, so the second is not written at
    // all.
    let large = "x".repeat(9 << 20);
    let mut writer = child.take_writer();
    let lines = [call(2, "echo", json!({"text": large})), call(3, "write", json!({}))];
    writer.write_all(format!("{}\n{}\n", lines[0], lines[1]).as_bytes()).unwrap();
    assert_fails(&child.reply_to(2), "unknown", "still running");
    app.resume();
    writer.write_all(format!("{}\n", call(4, "gangway_job", json!({}))).as_bytes()).unwrap();
    assert!(text(&child.reply_to(4)).contains(job_of(&answer).unwrap()));
    let third = child.reply_to(3);
    drop(writer);
    child.wait();
    assert_eq!(scratch.calls("write").is_empty(), delivery(&third) == Some("not_sent"), "{third}");
}

#[test]
fn a_call_that_is_not_sent_in_time_is_never_sent() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "0.2", "--wait", "600"]);
    child.open(Era::Legacy);
    app.quit();
    let failed = child.ask(call(1, "write", json!({})));
    assert_fails(&failed, "not_sent", "temporarily unavailable");
    assert_eq!(job_of(&failed), None);
    let _app = scratch.lab(&[]);
    gangway_tests::eventually("the child is back", || {
        delivery(&child.ask(call(2, "whoami", json!({})))).is_none()
    });
    assert_eq!(scratch.calls("write").len(), 0);
}

#[test]
fn a_cancel_of_the_job_reaches_the_app_and_one_of_a_wait_does_not() {
    let mut rig = Rig::new(Era::Legacy);
    let (job, running) = rig.start_job(json!({}));
    rig.child.send(format!("{}\n{}", call(3, "gangway_job", json!({"job": job})), cancel(3)));
    rig.child.send(cancel(1));
    assert_eq!(rig.fence(), [Value::Null; 0]);

    let cancelled = rig.ask_job(json!({"job": job, "cancel": true}));
    assert!(text(&cancelled).contains("may have run") && cancelled["result"]["isError"].is_null());
    assert_eq!(rig.app.method("notifications/cancelled")["params"]["requestId"], running["id"]);
    rig.app.send(reply(&running, content("too late")));
    rig.fence();
    assert_fails(&rig.result_of(&job), "unknown", "was cancelled");
    assert!(text(&rig.ask_job(json!({"job": job, "cancel": true}))).contains("already ended"));
    assert_eq!(rig.child.finish(), [Value::Null; 0]);
}

#[test]
fn progress_is_kept_for_the_next_answer_and_goes_to_a_wait_that_asks() {
    let options = GrantOptions::new().detach_after(std::time::Duration::from_secs(2));
    let mut rig = Rig::with(Era::Legacy, options, |builder| builder);
    let asking = |id, token, mut params: Value| {
        params["_meta"]["progressToken"] = json!(token);
        request(id, "tools/call", params)
    };
    let progress = |token, done| {
        let params =
            json!({"progressToken": token, "progress": done, "total": 10, "message": "tiles"});
        notification("notifications/progress", params)
    };
    let (job, running) = rig.detach(asking(1, "call", json!({"name": "render"})));
    rig.app.send(progress("call", 3));
    rig.app.send(request(1, "elicitation/create", json!({})));
    rig.child.method("elicitation/create");
    let wait = json!({"name": "gangway_job", "arguments": {"job": job}});
    let answer = rig.child.ask(asking(2, "first", wait.clone()));
    assert_still_running(&answer, "Last progress: 3 of 10 (tiles).");
    assert_still_running(&answer, "waits for the answer to a question");

    rig.child.send(asking(3, "second", wait));
    rig.fence();
    rig.app.send(format!("{}\n{}", progress("call", 4), reply(&running, content("done"))));
    assert_eq!(rig.child.recv(), progress("second", 4));
    assert_eq!(text(&rig.child.recv()), "done");
}

#[test]
fn the_list_names_each_job_and_bad_arguments_are_explained() {
    let mut rig = Rig::new(Era::Legacy);
    assert_eq!(text(&rig.ask_job(json!({"job": null}))), "There are no jobs.");
    let [(ended, call), (running, _)] = [1, 2].map(|n| rig.start_job(json!({"n": n})));
    rig.app
        .send(json!({"jsonrpc": "2.0", "id": call["id"], "error": {"code": 7, "message": "no"}}));
    assert_eq!(rig.result_of(&ended)["error"], json!({"code": 7, "message": "no"}));
    let list = rig.ask_job(json!({}));
    let rows = list["result"]["structuredContent"]["jobs"].as_array().unwrap().iter();
    let rows: Vec<_> = rows.map(|row| json!([row["job"], row["tool"], row["state"]])).collect();
    assert_eq!(rows, [json!([ended, "render", "ended"]), json!([running, "render", "running"])]);
    assert!(text(&list).contains(&format!("Job {running}: \"render\" began")), "{list}");

    for (arguments, words) in [
        (json!({"job": 7}), "must be a string"),
        (json!({"id": running}), "only arguments"),
        (json!({"cancel": true}), "needs a \"job\""),
        (json!({"job": running, "cancel": "yes"}), "true or false"),
    ] {
        let refused = rig.ask_job(arguments);
        assert!(
            refused["result"]["isError"] == true && text(&refused).contains(words),
            "{refused}"
        );
    }
}

#[test]
fn a_call_that_asks_for_a_task_is_never_detached() {
    let mut rig = Rig::new(Era::Legacy);
    rig.child.send(request(5, "tools/call", json!({"name": "export", "task": {}})));
    let asked = rig.app.method("tools/call");
    // This later call's deadline has passed, so the first one's would have too.
    rig.start_job(json!({}));
    rig.app.send(reply(&asked, json!({"task": {"taskId": "t"}})));
    assert_eq!(rig.child.reply_to(5)["result"]["task"]["taskId"], "t");
}

#[test]
fn a_wait_is_answered_when_the_client_leaves() {
    let mut rig = Rig::new(Era::Legacy);
    let (job, _) = rig.start_job(json!({}));
    rig.child.send(call(2, "gangway_job", json!({"job": job})));
    let last = rig.child.finish();
    assert!(matches!(&last[..], [one] if one["id"] == 2 && delivery(one) == Some("unknown")));
}

#[test]
fn a_job_of_a_child_behind_this_one_can_be_fetched() {
    let mut rig = Rig::new(Era::Legacy);
    let list = Era::Legacy.request(1, "tools/list", json!({}));
    let listed = rig.pass(list, json!({"tools": [{"name": "gangway_job"}]}));
    assert_eq!(names(&listed, "tools"), ["gangway_job"]);
    let wait = Era::Legacy.call(2, "gangway_job", json!({"job": "inner"}));
    rig.child.send(wait);
    crate::answer(&mut rig.app, "tools/call", content("rendered"));
    let first = rig.child.reply_to(2);
    let result = job_of(&first).map_or(first.clone(), |job| rig.result_of(job));
    assert_eq!(text(&result), "rendered");
}

#[test]
fn an_empty_cursor_asks_for_the_first_page_unless_the_app_has_given_it() {
    let mut rig = Rig::new(Era::Legacy);
    let list = || Era::Legacy.request(1, "tools/list", json!({"cursor": ""}));
    let first = rig.pass(list(), json!({"tools": [{"name": "a"}], "nextCursor": ""}));
    assert_eq!(names(&first, "tools"), ["a", "gangway_job"]);
    let second = rig.pass(list(), json!({"tools": [{"name": "b"}]}));
    assert_eq!(names(&second, "tools"), ["b"]);
}

#[test]
fn a_page_that_repeats_the_first_looks_the_same_to_the_client() {
    let mut rig = Rig::new(Era::Legacy);
    let page = json!({"tools": [{"name": "a"}], "nextCursor": "again"});
    let [first, second] = [json!({}), json!({"cursor": "again"})]
        .map(|params| rig.pass(Era::Legacy.request(1, "tools/list", params), page.clone()));
    assert_eq!((names(&first, "tools"), &first), (vec!["a", "gangway_job"], &second));
}
