//! The packs are embedded, so adding a file to one must rebuild the binary.

fn main() {
    println!("cargo::rerun-if-changed=examples");
    println!("cargo::rerun-if-changed=skills");
}
