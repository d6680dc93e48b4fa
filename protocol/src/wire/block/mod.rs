//! Memory for one long line, in huge pages. Taking fresh memory page by page costs several times
//! what it does to read the line and check it.
//!
//! Only Linux offers such pages to any process. Elsewhere there is no block, and the line stays on the heap.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub(super) use self::linux::Block;
#[cfg(target_os = "linux")]
pub use self::linux::keep_spare_block;
#[cfg(not(target_os = "linux"))]
pub(super) use self::other::Block;
#[cfg(not(target_os = "linux"))]
pub use self::other::keep_spare_block;
