//! Makes the allocator give the memory of a large message back to the system.
//!
//! Only Gangway's own programs call this. A library leaves the app's allocator as it is.

/// Sets fixed thresholds in glibc's allocator, and does nothing with any other C library.
///
/// By default, once glibc has freed a large block, it serves blocks of that size from a heap that
/// it seldom shrinks. An idle process would then keep up to 64 MiB, and fork slowly.
#[allow(unsafe_code)]
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // This is above the framer's largest read, so a busy stream of small messages causes no
        // `mmap` calls.
        const LARGE: libc::c_int = 384 * 1024;
        // SAFETY: `mallopt` takes two numbers, and sets them under the allocator's lock.
        unsafe { libc::mallopt(threshold, LARGE) };
    }
}
