//! The app's tools, as far as the child has seen them.

use std::cell::OnceCell;
use std::collections::HashMap;

use gangway_protocol::wire::{envelope, text};
use serde_json::Value;

/// How many bytes of tool definitions are kept. A tool that does not fit stays unknown, so its
/// calls pass as they are.
const MAX_BYTES: usize = 32 * 1024 * 1024;

/// The tools' definitions in the app's order, each as the app's own JSON text.
#[derive(Default)]
pub(in crate::machine) struct Tools {
    all: Vec<Tool>,
    by_name: HashMap<Box<str>, usize>,
    bytes: usize,
}

pub(in crate::machine) struct Tool {
    name: Box<str>,
    definition: Box<str>,
    input_schema: OnceCell<Option<Value>>,
}

impl Tools {
    /// Forgets every tool, and takes those of this JSON array.
    pub(in crate::machine) fn replace(&mut self, array: &str) {
        *self = Self::default();
        self.add(array);
    }

    /// Takes the tools of one more page. Each replaces a known tool of the same name.
    pub(in crate::machine) fn add(&mut self, array: &str) {
        for definition in text::items(array).unwrap_or_default() {
            let name = envelope::member(definition, "name").and_then(envelope::string);
            let Some(name) = name.filter(|_| self.bytes + definition.len() <= MAX_BYTES) else {
                continue;
            };
            let tool = Tool {
                name: name.as_ref().into(),
                definition: definition.into(),
                input_schema: OnceCell::new(),
            };
            self.bytes += definition.len();
            match self.by_name.get(&*name) {
                Some(&at) => {
                    self.bytes -= std::mem::replace(&mut self.all[at], tool).definition.len()
                }
                None => {
                    self.by_name.insert(tool.name.clone(), self.all.len());
                    self.all.push(tool);
                }
            }
        }
    }

    pub(in crate::machine) fn get(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(|&at| &self.all[at])
    }

    pub(in crate::machine) fn all(&self) -> &[Tool] {
        &self.all
    }
}

impl Tool {
    pub(in crate::machine) fn name(&self) -> &str {
        &self.name
    }

    /// The whole definition, as JSON text.
    pub(in crate::machine) fn definition(&self) -> &str {
        &self.definition
    }

    /// The tool's `inputSchema`, unless that is too large to parse into a JSON tree.
    pub(in crate::machine) fn input_schema(&self) -> Option<&Value> {
        let read = || {
            let schema = envelope::member(&self.definition, "inputSchema");
            schema.filter(|schema| text::fits_tree(schema)).map(text::to_value)
        };
        self.input_schema.get_or_init(read).as_ref()
    }

    pub(in crate::machine) fn has_output_schema(&self) -> bool {
        envelope::member(&self.definition, "outputSchema").is_some()
    }
}
