//! Prints the schemas from which `.ci/generate` writes the bindings' types.

fn main() {
    println!("{}", gangway_embed::schemas());
}
