//! Each misuse of the kernel language is one compile error, on the line that ends in `// error`.
//!
//! `TRYBUILD=overwrite cargo test --test cargo_misuse` records the messages anew.

use std::fs;

#[test]
fn each_misuse_has_its_message() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}

#[test]
fn each_message_is_one_error_on_the_marked_line() {
    let files = fs::read_dir("tests/misuse").unwrap().map(|entry| entry.unwrap().path());
    let cases = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")));
    assert!(cases.len() >= 25, "found only {} cases", cases.len());
    for case in cases {
        let (source, output) =
            (fs::read_to_string(&case).unwrap(), fs::read_to_string(case.with_extension("stderr")).unwrap());
        let name = case.file_name().unwrap().display();
        let line = 1 + source.lines().position(|line| line.ends_with("// error")).expect("a marked line");
        let reports = output.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(reports.count(), 1, "{name} gives:\n{output}");
        let place = output.lines().find(|line| line.trim_start().starts_with("-->")).unwrap_or_default();
        assert!(place.contains(&format!("{name}:{line}:")), "{name} should fail at line {line}:\n{output}");
    }
}
