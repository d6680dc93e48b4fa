//! The official Rust client, against the notes example and across restarts.

use anyhow::Result;
use gangway_tests::sdk::{self, Client, within};
use gangway_tests::wire::{assert_fails, text};
use gangway_tests::{App, Scratch, binary, eventually};
use rmcp::model::{GetPromptRequestParams, ReadResourceRequestParams, SubscriptionFilter};
use serde_json::json;

fn notes(scratch: &Scratch) -> App {
    App::start(&mut scratch.command(binary("examples/notes")))
}

#[tokio::test(flavor = "multi_thread")]
async fn the_notes_app_serves_both_revisions_through_both_children() -> Result<()> {
    let scratch = Scratch::new();
    let app = notes(&scratch);
    for (mode, revision) in [(sdk::legacy(), "2025-11-25"), (sdk::auto(), "2026-07-28")] {
        for command in
            [scratch.managed_command(app.spawn()), scratch.gangway(&["connect", "notes"])]
        {
            let mut client = Client::start(command, mode.clone()).await?;
            assert_eq!((client.revision(), client.tools().await?.len()), (revision.into(), 6));
            client.call("add_note", json!({"title": "a", "text": revision})).await?;
            assert_eq!(text(&client.call("read_note", json!({"title": "a"})).await?), revision);
            assert_eq!(text(&client.call("count_words", json!({"steps": 1})).await?), "1 words.");
            assert_eq!(client.notice().await?, "progress 1");
            let resource =
                client.service.read_resource(ReadResourceRequestParams::new("notes://all")).await?;
            let prompt =
                client.service.get_prompt(GetPromptRequestParams::new("summarize")).await?;
            assert!(
                json!(resource).to_string().contains(revision)
                    && json!(prompt).to_string().contains(revision)
            );
        }
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_client_comes_first_with_and_without_a_catalog() -> Result<()> {
    for (mode, revision) in [(sdk::legacy(), "2025-11-25"), (sdk::auto(), "2026-07-28")] {
        let scratch = Scratch::new();
        let connect = || Client::start(scratch.gangway(&["connect", "notes"]), mode.clone());
        let mut client = connect().await?;
        assert_eq!(client.tools().await?, ["gangway_connect", "gangway_job"]);
        let mut app = notes(&scratch);
        assert_eq!(client.notice().await?, "tools changed");
        let tools = connect().await?.tools().await?;
        assert_eq!(client.tools().await?, tools);
        app.kill();

        let client = connect().await?;
        assert_eq!((client.revision(), client.tools().await?), (revision.into(), tools));
        let _app = notes(&scratch);
        assert_eq!(text(&client.call("list_notes", json!({})).await?), "There are no notes.");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_restarts_between_calls_and_one_during_a_call() -> Result<()> {
    for mode in [sdk::legacy(), sdk::auto()] {
        let scratch = Scratch::new();
        let mut app = notes(&scratch);
        let mut client = Client::start(scratch.gangway(&["connect", "notes"]), mode).await?;
        for round in 0..50 {
            let title = round.to_string();
            client.call("add_note", json!({"title": title, "text": ""})).await?;
            assert_eq!(text(&client.call("list_notes", json!({})).await?), title);
            app.kill();
            app = notes(&scratch);
        }
        let peer = client.service.peer().clone();
        let params =
            serde_json::from_value(json!({"name": "count_words", "arguments": {"steps": 999}}))?;
        let slow = tokio::spawn(async move { peer.call_tool_once(params).await.map(|_| ()) });
        assert_eq!(client.notice().await?, "progress 1");
        app.kill();
        within(slow).await???;
        let _app = notes(&scratch);
        assert_eq!(text(&client.call("list_notes", json!({})).await?), "There are no notes.");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_cut_by_a_restart_says_so_and_an_upgrade_is_announced() -> Result<()> {
    for mode in [sdk::legacy(), sdk::auto()] {
        let scratch = Scratch::new();
        let mut app = scratch.lab(&[]);
        let mut client = Client::start(scratch.gangway(&["connect", "lab"]), mode).await?;
        let filter: SubscriptionFilter = serde_json::from_value(json!({"toolsListChanged": true}))?;
        let mut stream = match client.revision().as_str() {
            "2026-07-28" => Some(within(client.service.listen(filter)).await??),
            _ => None,
        };
        assert!(!client.tools().await?.contains(&"upgraded".into()));
        assert_fails(
            &client.call("exit", json!({"code": 1})).await?,
            "unknown",
            "TCP connection lost",
        );
        app.wait();
        let _app = scratch.lab(&["--tool", "upgraded"]);
        match &mut stream {
            Some(stream) => assert_eq!(
                json!(within(stream.next()).await??)["method"],
                "notifications/tools/list_changed"
            ),
            None => assert_eq!(client.notice().await?, "tools changed"),
        }
        assert!(client.tools().await?.contains(&"upgraded".into()));
        eventually("the journal shows one call", || scratch.calls("exit").len() == 1);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_on_an_rmcp_app_delivers_after_a_crash() -> Result<()> {
    let scratch = Scratch::new();
    let mut app = notes(&scratch);
    let client = Client::start(scratch.gangway(&["connect", "notes"]), sdk::auto()).await?;
    let filter = serde_json::from_value(json!({"resourceSubscriptions": ["notes://all"]}))?;
    let mut stream = within(client.service.listen(filter)).await??;
    for _ in 0..2 {
        app.kill();
        app = notes(&scratch);
        client.call("add_note", json!({"title": "a", "text": ""})).await?;
        assert_eq!(json!(within(stream.next()).await??)["params"]["uri"], "notes://all");
    }
    Ok(())
}
