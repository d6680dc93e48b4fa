//! Saves the pictures, sounds and binary resources of a result as files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gangway_protocol::discovery::files;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The longest stem and extension of a file's name, in characters.
const MAX_STEM: usize = 48;
const MAX_EXTENSION: usize = 10;

/// How many files one result may make.
const MAX_FILES: usize = 1000;

/// Binary content, with what the app says of it.
pub(super) struct Blob<'a> {
    pub(super) base64: &'a str,
    pub(super) mime_type: Option<&'a str>,
    pub(super) uri: Option<&'a str>,
}

/// Where the files of one result go.
pub(super) struct Folder {
    /// The folder's path. Without `--output` it is `None` until the first file needs a temporary
    /// folder.
    path: Option<PathBuf>,
    /// The tool's name, after which a file is named if it has no URI.
    tool: String,
    saved: usize,
    /// The number in the last name that was tried.
    number: usize,
}

impl Folder {
    /// Makes the folder of `--output` and checks that it takes files, so that no call runs whose
    /// files would be lost.
    pub(super) fn new(output: Option<&Path>, tool: &str) -> anyhow::Result<Self> {
        let prepare = |path: &Path| {
            let whole = std::path::absolute(path).and_then(|whole| {
                std::fs::create_dir_all(&whole)?;
                tempfile::tempfile_in(&whole).map(|_| whole)
            });
            whole.with_context(|| format!("--output {} cannot take files", path.display()))
        };
        Ok(Self { path: output.map(prepare).transpose()?, tool: tool.into(), saved: 0, number: 0 })
    }

    /// Writes a new file, and returns its full path. No file is replaced and no link is followed.
    pub(super) fn save(&mut self, blob: &Blob<'_>) -> anyhow::Result<PathBuf> {
        anyhow::ensure!(self.saved < MAX_FILES, "the result has over {MAX_FILES} files");
        let digits = blob.base64.replace(|c: char| c.is_ascii_whitespace(), "");
        let bytes = BASE64.decode(digits).context("its data is not Base64")?;
        let (stem, extension) = name(blob, &self.tool);
        let folder = self.path().context("there is no temporary folder; use --output")?;
        loop {
            // The number also keeps a name from being a device's, such as NUL, or one that programs
            // load by themselves, such as conftest.py.
            self.number += 1;
            let path = folder.join(format!("{stem}-{}.{extension}", self.number));
            match files::create_new(&path).and_then(|mut file| file.write_all(&bytes)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error).context(path.display().to_string()),
                Ok(()) => {
                    self.saved += 1;
                    return Ok(path);
                }
            }
        }
    }

    fn path(&mut self) -> io::Result<PathBuf> {
        if let Some(path) = &self.path {
            return Ok(path.clone());
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(self.path.insert(builder.prefix("gangway-").tempdir()?.keep()).clone())
    }
}

/// The stem and the extension of a file. They hold only letters, digits, `_` and `-`, so they
/// cannot lead out of a folder on any system.
fn name(blob: &Blob<'_>, tool: &str) -> (String, String) {
    let last = blob.uri.and_then(|uri| uri.split(['?', '#']).next()?.rsplit(['/', '\\']).next());
    let (stem, own) = last.map_or(("", ""), |last| last.rsplit_once('.').unwrap_or((last, "")));
    let plain = |name: &str| {
        let words =
            name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
        words.collect::<Vec<_>>().join("-").chars().take(MAX_STEM).collect::<String>()
    };
    let stem = [stem, tool].into_iter().map(plain).find(|stem| !stem.is_empty());
    let is_plain = |extension: &&str| {
        (1..=MAX_EXTENSION).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let mime_type = blob.mime_type.unwrap_or_default().to_ascii_lowercase();
    let extension = [own, extension_of(&mime_type)].into_iter().find(is_plain);
    (stem.unwrap_or_else(|| "file".into()), extension.unwrap_or("bin").into())
}

/// The extension of a media type, which for most types is the subtype.
fn extension_of(mime_type: &str) -> &str {
    match mime_type.split([';', '+']).next().unwrap_or_default().trim() {
        "image/jpeg" => "jpg",
        "audio/mpeg" => "mp3",
        "audio/wave" | "audio/vnd.wave" => "wav",
        "text/plain" => "txt",
        "model/gltf-binary" => "glb",
        other => other.split_once('/').map_or("", |(_, subtype)| subtype.trim_start_matches("x-")),
    }
}
