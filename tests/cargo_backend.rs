//! A backend in a crate outside the workspace passes the conformance suite.

mod outside;

use granum_conformance::child::Ended;

#[test]
fn an_outside_executor_conforms() {
    let [core, conformance] = ["core", "backends/conformance"].map(|path| format!("{}/{path}", outside::GRANUM));
    let manifest = format!(
        r#"dependencies.granum-core = {{ path = {core:?} }}
dev-dependencies.granum-conformance = {{ path = {conformance:?} }}
test = [{{ name = "conformance", harness = false }}]
lints.rust.warnings = "deny"
profile.dev.debug = false
"#
    );
    let files = [
        ("src/lib.rs", include_str!("outside/backend/src/lib.rs")),
        ("tests/conformance.rs", include_str!("outside/backend/tests/conformance.rs")),
    ];
    let mut cargo = outside::cargo("test", "threads", &manifest, &files.map(|(file, text)| (file.into(), text.into())));
    let ended = Ended::of(cargo.args(["--test", "conformance", "--", "--color", "never"]));
    let passed = ended.succeeded().lines().filter(|line| line.starts_with("test threads::") && line.ends_with(" ok"));
    assert!(passed.count() > 100, "{}", ended.stdout);
}
