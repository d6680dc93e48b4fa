//! An ordinary rmcp server. Nothing here knows of Gangway.

use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::*;
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use rmcp::{prompt, prompt_handler, prompt_router, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

const ALL_NOTES: &str = "notes://all";

/// The notes, shared by all connections. They live in memory only.
pub type Notebook = watch::Sender<Vec<Note>>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// The note's title, which also identifies it.
    title: String,
    /// The note's text.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Title {
    /// The note's title.
    title: String,
}

#[derive(Deserialize, JsonSchema)]
struct Steps {
    /// How many steps to take, at 100 ms each.
    steps: u32,
}

pub struct NotesServer {
    notebook: Notebook,
    subscription: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[tool_router]
impl NotesServer {
    pub fn new(notebook: Notebook) -> Self {
        Self { notebook, subscription: Mutex::default() }
    }

    /// Lists the titles of all notes.
    #[tool(annotations(read_only_hint = true))]
    fn list_notes(&self) -> String {
        let titles: Vec<_> = self.notebook.borrow().iter().map(|note| note.title.clone()).collect();
        if titles.is_empty() { "There are no notes.".into() } else { titles.join("\n") }
    }

    /// Reads one note.
    #[tool(annotations(read_only_hint = true))]
    fn read_note(&self, Parameters(Title { title }): Parameters<Title>) -> Result<String, String> {
        let notes = self.notebook.borrow();
        let note = notes.iter().find(|note| note.title == title);
        note.map(|note| note.text.clone()).ok_or_else(|| format!("There is no note {title:?}."))
    }

    /// Adds a note, or replaces the one with the same title.
    #[tool]
    fn add_note(&self, Parameters(note): Parameters<Note>) -> String {
        let reply = format!("Saved {:?}.", note.title);
        self.notebook.send_modify(|notes| {
            notes.retain(|old| old.title != note.title);
            notes.push(note);
        });
        reply
    }

    /// Deletes a note.
    #[tool(annotations(destructive_hint = true))]
    fn delete_note(
        &self,
        Parameters(Title { title }): Parameters<Title>,
    ) -> Result<String, String> {
        let deleted = self
            .notebook
            .send_if_modified(|notes| notes.extract_if(.., |note| note.title == title).count() > 0);
        if deleted {
            Ok(format!("Deleted {title:?}."))
        } else {
            Err(format!("There is no note {title:?}."))
        }
    }

    /// Counts the words in all notes, slowly, and reports progress.
    #[tool(annotations(read_only_hint = true))]
    async fn count_words(
        &self,
        Parameters(Steps { steps }): Parameters<Steps>,
        context: RequestContext<RoleServer>,
    ) -> Result<String, String> {
        for step in 1..=steps {
            let pause = tokio::time::sleep(Duration::from_millis(100));
            context.ct.run_until_cancelled(pause).await.ok_or("Cancelled.")?;
            if let Some(token) = context.meta.get_progress_token() {
                let progress = ProgressNotificationParam::new(token, step.into());
                let _ = context.peer.notify_progress(progress.with_total(steps.into())).await;
            }
        }
        let notes = self.notebook.borrow();
        let words: usize = notes.iter().map(|note| note.text.split_whitespace().count()).sum();
        Ok(format!("{words} words."))
    }

    fn as_json(&self) -> String {
        serde_json::json!(*self.notebook.borrow()).to_string()
    }
}

#[prompt_router]
impl NotesServer {
    /// Asks for a summary of all notes.
    #[prompt]
    async fn summarize(&self) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(
            Role::User,
            format!("Summarize these notes: {}", self.as_json()),
        )]
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for NotesServer {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_prompts();
        ServerConfig::new(capabilities.enable_resources().enable_resources_subscribe().build())
            .with_server_info(Implementation::new("notes", env!("CARGO_PKG_VERSION")))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let all = Resource::new(ALL_NOTES, "All notes").with_mime_type("application/json");
        Ok(ListResourcesResult::with_all_items(vec![all]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != ALL_NOTES {
            return Err(ErrorData::resource_not_found(request.uri, None));
        }
        Ok(ReadResourceResult::new(vec![ResourceContents::text(self.as_json(), ALL_NOTES)]).into())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    /// Reports changes of the resource to a client of MCP 2026-07-28 or later.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.notebook.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                _ = changes.changed() => drop(context.sink().notify_resource_updated(ALL_NOTES).await),
            }
        }
    }

    /// Reports changes of the resource to a client of MCP 2025-11-25 or earlier.
    async fn subscribe(
        &self,
        _: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let mut changes = self.notebook.subscribe();
        let task = tokio::spawn(async move {
            let update = || ResourceUpdatedNotificationParam::new(ALL_NOTES);
            while changes.changed().await.is_ok()
                && context.peer.notify_resource_updated(update()).await.is_ok()
            {}
        });
        self.subscription.lock().await.replace(AbortOnDropHandle::new(task));
        Ok(())
    }

    async fn unsubscribe(
        &self,
        _: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.subscription.lock().await.take();
        Ok(())
    }
}
