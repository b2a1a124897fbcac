//! Tests that need a process of their own, to set its environment or to read its stderr.

use std::process::Command;

const FLAG: &str = "--child";

/// What a process left behind.
#[derive(Debug)]
pub struct Ended {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// What it printed.
    pub stdout: String,
    /// What it complained of.
    pub stderr: String,
}

impl Ended {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Checks that the process succeeded, and gives its stdout.
    #[track_caller]
    pub fn succeeded(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        &self.stdout
    }

    /// Checks that `main` returned an error, which is no panic, with all of `words`.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) {
        assert_eq!(self.code, Some(1), "{self:?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "expected {words:?} in: {}", self.stderr);
    }
}

/// Runs this executable again in a [`role`], with these variables and without the caller's `GRANUM_BACKEND`.
pub fn run(role: &str, variables: &[(&str, &str)]) -> Ended {
    Ended::of(&mut command(role, variables))
}

/// The command of [`run`], for a test that does not simply wait for it.
pub fn command(role: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("a test has an executable"));
    command.args([FLAG, role]).env_remove("GRANUM_BACKEND").envs(variables.iter().copied());
    command
}

/// What this process is to do instead of running tests, if [`run`] started it.
pub fn role() -> Option<String> {
    std::env::args().skip_while(|argument| argument != FLAG).nth(1)
}
