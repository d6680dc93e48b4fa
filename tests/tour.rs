//! A tour of Gangway with real processes and the official Rust client. It prints what happened,
//! and fails if that is not what should have.

use std::process::Command;

use anyhow::{Result, ensure};
use gangway_tests::sdk::{self, Client};
use gangway_tests::wire::{delivery, job_of, text};
use gangway_tests::{App, Scratch, binary};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<()> {
    build()?;
    let scratch = Scratch::new();
    let start_notes = || App::start(scratch.command(binary("examples/notes")).arg("--confirm"));

    println!("\n1. Start the notes app, and attach an MCP client through each kind of child.");
    let mut app = start_notes();
    println!("   the app is process {}, on port {}", app.pid(), app.ready["port"]);
    let managed = Client::start(scratch.managed_command(app.spawn()), sdk::legacy()).await?;
    let mut external = Client::start(scratch.gangway(&["connect", "notes"]), sdk::auto()).await?;
    for (name, client) in [("managed", &managed), ("external", &external)] {
        let tools = client.tools().await?;
        println!("   {name:8} speaks {} and sees {}", client.revision(), tools.join(", "));
        ensure!(tools.iter().any(|tool| tool == "add_note"), "the app's tools are missing");
    }

    println!("\n2. A write waits for the app's user. One is approved, and one is denied.");
    let note = json!({"title": "Shopping", "text": "rope and tar"});
    let saved = with_answer(&mut app, "yes", managed.call("add_note", note)).await?;
    show("managed", "add_note", &saved, None, "Saved")?;
    let title = json!({"title": "Shopping"});
    let denied = with_answer(&mut app, "no", external.call("delete_note", title.clone())).await?;
    show("external", "delete_note", &denied, Some("not_sent"), "denied")?;

    println!("\n3. Reads run at once, and progress comes through.");
    show("external", "read_note", &external.call("read_note", title).await?, None, "rope and tar")?;
    let counted = external.call("count_words", json!({"steps": 2})).await?;
    for _ in 0..2 {
        let notice = external.notice().await?;
        println!("   external hears {notice}");
        ensure!(notice.starts_with("progress"), "expected progress");
    }
    show("external", "count_words", &counted, None, "3 words")?;

    println!("\n4. A call that outlasts --detach-after goes on as a job, and is not run twice.");
    slow_call(&scratch).await?;

    println!("\n5. A call is fitted to its client, here to one that would lose long text.");
    fitted_call(&scratch, &mut app).await?;

    println!("\n6. Kill the app.");
    app.kill();
    let failed = managed.call("list_notes", json!({})).await?;
    show("managed", "list_notes", &failed, Some("not_sent"), "Not connected to Notes")?;
    let tools = external.tools().await?;
    println!("   external still sees {}", tools.join(", "));
    ensure!(tools.iter().any(|tool| tool == "add_note"), "the catalog is missing");

    println!("\n7. Start it again. It keeps notes in memory, so it starts empty.");
    let app = start_notes();
    println!("   the app is process {}, on port {}", app.pid(), app.ready["port"]);
    show(
        "external",
        "list_notes",
        &external.call("list_notes", json!({})).await?,
        None,
        "no notes",
    )?;
    let failed = managed.call("list_notes", json!({})).await?;
    show("managed", "list_notes", &failed, Some("not_sent"), "Not connected to Notes")?;

    println!(
        "\nThe external client carried on. The managed one belonged to the app that was killed."
    );
    Ok(())
}

async fn slow_call(scratch: &Scratch) -> Result<()> {
    let command = scratch.gangway(&["connect", "notes", "--detach-after", "1"]);
    let client = Client::start(command, sdk::auto()).await?;
    let mut answer = client.call("count_words", json!({"steps": 25})).await?;
    show("external", "count_words", &answer, Some("unknown"), "still running")?;
    let job = json!({"job": job_of(&answer)});
    let repeated = client.call("count_words", json!({"steps": 25})).await?;
    show("external", "count_words", &repeated, Some("not_sent"), "already running")?;
    while job_of(&answer).is_some() {
        answer = client.call("gangway_job", job.clone()).await?;
    }
    show("external", "gangway_job", &answer, None, "3 words")
}

async fn fitted_call(scratch: &Scratch, app: &mut App) -> Result<()> {
    let command = scratch.gangway(&["connect", "notes", "--fit", "codex"]);
    let client = Client::start(command, sdk::auto()).await?;
    let log: String = (1..=5000).map(|day| format!("Day {day}: fair wind\n")).collect();
    let saving = client.call("add_note", json!({"title": "Log", "text": log}));
    with_answer(app, "yes", saving).await?;
    let first = client.call("read_note", json!({"title": "Log"})).await?;
    let note = first["result"]["content"][1]["text"].as_str().unwrap_or_default();
    println!("   external read_note → {} lines, and then {note}", text(&first).lines().count());
    let next = note.rfind('{').map_or("", |at| note[at..].trim_end_matches(']'));
    let search =
        json!({"result": serde_json::from_str::<Value>(next)?["result"], "find": "Day 4999"});
    show("external", "gangway_read", &client.call("gangway_read", search).await?, None, "fair wind")
}

fn build() -> Result<()> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--workspace", "--bin", "gangway", "--example", "notes"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    ensure!(cargo.current_dir(env!("CARGO_MANIFEST_DIR")).status()?.success(), "the build failed");
    Ok(())
}

/// Runs a call, and plays the user whom the app asks about it.
async fn with_answer(
    app: &mut App,
    answer: &str,
    call: impl Future<Output = Result<Value>>,
) -> Result<Value> {
    let runtime = tokio::runtime::Handle::current();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let prompt = app.until(|event| event["event"] == "approve?");
            println!(
                "   the app asks about {} {:.60}; its user says {answer}",
                prompt["tool"],
                prompt["arguments"].to_string()
            );
            app.send(answer);
        });
        tokio::task::block_in_place(|| runtime.block_on(call))
    })
}

fn show(who: &str, tool: &str, reply: &Value, failure: Option<&str>, words: &str) -> Result<()> {
    let mark = delivery(reply).map(|delivery| format!(" [{delivery}]")).unwrap_or_default();
    println!("   {who:8} {tool} → {}{mark}", text(reply).trim_end());
    ensure!(
        delivery(reply) == failure && text(reply).contains(words),
        "expected {words:?}, {failure:?}"
    );
    Ok(())
}
