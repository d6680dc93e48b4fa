//! A stdio MCP server that misbehaves on request, for the tests of hosting.
//!
//! | Tool | Does |
//! |---|---|
//! | `pid` | returns its process id |
//! | `echo` | returns `text` |
//! | `hang` | says so on stderr, and never answers |
//! | `die` | writes to stderr, and exits with status 3 |
//! | `last` | answers with `bytes` bytes, and exits with status 4 |
//! | `noise` | writes the bytes `before` and `after` around its reply |
//! | `flood` | writes `bytes` bytes to stderr |
//! | `helper` | starts a process that holds stdout and stderr, and returns its id |

use std::io::{self, Write};
use std::process::{Command, Stdio, exit};
use std::time::Duration;

use clap::Parser;
use gangway_tests::wire::{content, reply};
use serde_json::{Value, json};

/// How long `--stay` keeps the process. It is bounded, so that a failed test leaves no process
/// behind for long.
const LIFETIME: Duration = Duration::from_secs(120);

#[derive(Parser)]
struct Options {
    /// Start the real server and exit, as a launcher may
    #[arg(long)]
    launch: bool,
    /// Stay after the end of stdin
    #[arg(long)]
    stay: bool,
    /// Stay, and write text to stdout all the while
    #[arg(long)]
    chatter: bool,
    /// Serve from a second thread, and end the first
    #[cfg(target_os = "linux")]
    #[arg(long)]
    headless: bool,
}

fn main() -> io::Result<()> {
    let options = Options::parse();
    if options.launch {
        let others = std::env::args().skip(1).filter(|flag| flag != "--launch");
        return Command::new(std::env::current_exe()?).args(others).spawn().map(drop);
    }
    #[cfg(target_os = "linux")]
    if options.headless {
        std::thread::spawn(|| exit(serve().is_err().into()));
        end_this_thread();
    }
    let _ = serve();
    while options.chatter && writeln!(io::stdout(), "chatter").is_ok() {
        std::thread::sleep(Duration::from_millis(1));
    }
    if options.stay {
        std::thread::sleep(LIFETIME);
    }
    Ok(())
}

fn serve() -> io::Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some(method) if request.get("id").is_none() => {
                eprintln!("unruly: got {method}");
                continue;
            }
            Some("tools/call") => {
                call(&request)?;
                continue;
            }
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "unruly", "version": "1"},
            }),
            Some("tools/list") => json!({"tools": []}),
            _ => json!({}),
        };
        writeln!(io::stdout(), "{}", reply(&request, result))?;
    }
    Ok(())
}

fn call(request: &Value) -> io::Result<()> {
    let arguments = &request["params"]["arguments"];
    let filler = "x".repeat(arguments["bytes"].as_u64().unwrap_or(0) as usize);
    let bytes = |key| serde_json::from_value::<Vec<u8>>(arguments[key].clone()).unwrap_or_default();
    let answer = |text: &str| {
        let line = reply(request, content(text)).to_string().into_bytes();
        io::stdout().write_all(&[bytes("before"), line, bytes("after"), vec![b'\n']].concat())
    };
    match request["params"]["name"].as_str().unwrap_or_default() {
        "pid" => answer(&std::process::id().to_string()),
        "echo" => answer(arguments["text"].as_str().unwrap_or_default()),
        "hang" => writeln!(io::stderr(), "unruly: hanging"),
        "die" => {
            eprint!("loading the model\nout of memory");
            exit(3)
        }
        "last" => {
            answer(&filler)?;
            exit(4)
        }
        "flood" => {
            filler
                .as_bytes()
                .chunks(1000)
                .try_for_each(|line| io::stderr().write_all(&[line, b"\n"].concat()))?;
            answer("done")
        }
        "helper" => {
            let mut command = Command::new(std::env::current_exe()?);
            command.arg(arguments["flag"].as_str().unwrap_or("--stay")).stdin(Stdio::null());
            #[cfg(unix)]
            if arguments["detach"] == true {
                std::os::unix::process::CommandExt::process_group(&mut command, 0);
            }
            answer(&command.spawn()?.id().to_string())
        }
        _ => answer("done"),
    }
}

/// Ends only the calling thread. If that is the main thread, the process then looks like a zombie
/// in `/proc`.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn end_this_thread() {
    unsafe extern "C" {
        fn syscall(number: std::ffi::c_long, ...) -> std::ffi::c_long;
    }
    let exit_thread = if cfg!(target_arch = "x86_64") { 60 } else { 93 };
    // SAFETY: the other thread borrows nothing from this one.
    unsafe { syscall(exit_thread, 0) };
}
