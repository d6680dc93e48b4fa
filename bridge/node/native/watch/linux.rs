//! A poll handle of libuv, since Node-API cannot watch a descriptor.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::Arc;

use gangway_bridge::embed::Shortcut;
use libloading::os::unix::Library;
use napi::Env;

const UV_POLL: c_int = 8;
const UV_READABLE: c_int = 1;

/// A `uv_poll_t`. Its first field is a pointer for its owner's use.
type Handle = *mut c_void;

/// The functions of `uv.h` that are needed. They are looked up, so that the addon also loads in a
/// runtime without them.
struct Libuv {
    handle_size: unsafe extern "C" fn(c_int) -> usize,
    poll_init: unsafe extern "C" fn(*mut c_void, Handle, c_int) -> c_int,
    poll_start: unsafe extern "C" fn(Handle, c_int, OnReadable) -> c_int,
    unref: unsafe extern "C" fn(Handle),
    close: unsafe extern "C" fn(Handle, unsafe extern "C" fn(Handle)),
}

type OnReadable = unsafe extern "C" fn(Handle, c_int, c_int);

/// Reads a shortcut on the event loop until it is dropped. It does not keep that loop alive.
pub(crate) struct Watch {
    libuv: Libuv,
    handle: Handle,
    shortcut: Arc<Shortcut>,
}

impl Watch {
    pub(crate) fn start(env: &Env) -> io::Result<Self> {
        let libuv = Libuv::find().map_err(io::Error::other)?;
        let event_loop = env.get_uv_event_loop().map_err(|error| io::Error::other(error.reason))?;
        let shortcut = Arc::new(Shortcut::new()?);
        // SAFETY: this is the loop's thread, which a `Watch` cannot leave. The handle has the size
        // that libuv asks for, and `drop` closes it before the shortcut that it points to is freed.
        unsafe {
            let handle = libc::malloc((libuv.handle_size)(UV_POLL));
            if handle.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            check((libuv.poll_init)(event_loop.cast(), handle, shortcut.descriptor()))
                .inspect_err(|_| libc::free(handle))?;
            handle.cast::<*const Shortcut>().write(Arc::as_ptr(&shortcut));
            let watch = Self { libuv, handle, shortcut };
            (watch.libuv.unref)(handle);
            check((watch.libuv.poll_start)(handle, UV_READABLE, on_readable))?;
            Ok(watch)
        }
    }

    pub(crate) fn shortcut(&self) -> Arc<Shortcut> {
        self.shortcut.clone()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and came from `malloc`. Libuv stops watching at once, and
        // has the handle freed when it is done with it.
        unsafe { (self.libuv.close)(self.handle, libc::free) }
    }
}

impl Libuv {
    fn find() -> Result<Self, libloading::Error> {
        let node = Library::this();
        // SAFETY: the types are those of `uv.h`, which libuv 1 keeps, and Node is never unloaded.
        unsafe {
            Ok(Self {
                handle_size: *node.get(c"uv_handle_size")?,
                poll_init: *node.get(c"uv_poll_init")?,
                poll_start: *node.get(c"uv_poll_start")?,
                unref: *node.get(c"uv_unref")?,
                close: *node.get(c"uv_close")?,
            })
        }
    }
}

unsafe extern "C" fn on_readable(handle: Handle, _status: c_int, _events: c_int) {
    // SAFETY: libuv calls this only while the handle is open, and so while its `Watch` lives.
    unsafe { &*handle.cast::<*const Shortcut>().read() }.read();
}

/// Libuv returns an error as the negative of its number.
fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::from_raw_os_error(-status)) } else { Ok(()) }
}
