//! Crates outside the workspace, as a user has them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The root of the workspace.
pub(crate) const GRANUM: &str = env!("CARGO_MANIFEST_DIR");

/// The target folder that all such crates share.
pub(crate) fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside")
}

/// Writes a crate with these files and this end to its manifest, and gives the Cargo command that does `action` there.
pub(crate) fn cargo(action: &str, name: &str, manifest: &str, files: &[(String, String)]) -> Command {
    let folder = target().with_file_name(name);
    let package = format!("package = {{ name = \"{name}\", edition = \"2024\" }}\nworkspace = {{}}\n");
    for (file, text) in files.iter().chain(&[("Cargo.toml".to_owned(), package + manifest)]) {
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    // With the workspace's versions, everything has been downloaded already.
    fs::copy(Path::new(GRANUM).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([action, "--offline", "--target-dir"]).arg(target()).current_dir(folder);
    cargo
}
