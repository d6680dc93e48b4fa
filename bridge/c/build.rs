//! Gives the library the name under which programs that link it look for it.

fn main() {
    let arguments: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // The library's threads and fork handlers outlive `dlclose`, so it must stay loaded.
        Ok("linux") => &["-Wl,-soname,libgangway_c.so", "-Wl,-z,nodelete"],
        Ok("macos") => &["-Wl,-install_name,@rpath/libgangway_c.dylib"],
        _ => &[],
    };
    for argument in arguments {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
