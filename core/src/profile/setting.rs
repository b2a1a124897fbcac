//! `GRANUM_PROFILE`, which is read at the first region or operation.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use super::trace::Trace;
use super::{Subscriber, Summary, flush, subscribe, subscriber};
use crate::error::invalid;
use crate::{Error, Result};

/// The subscribers that have something to do at exit.
#[derive(Default)]
struct Outputs {
    summary: Option<Arc<Summary>>,
    trace: Option<Arc<Trace>>,
}

static OUTPUTS: OnceLock<Result<Outputs>> = OnceLock::new();

/// Subscribes what the variable names, once. A bad value stays an error.
pub(super) fn obey() -> Result<()> {
    let start = || {
        let value = std::env::var_os("GRANUM_PROFILE").unwrap_or_default();
        let outputs = value.to_str().ok_or_else(|| invalid!("it must be valid Unicode")).and_then(start);
        outputs.map_err(|error| Error::new(error.kind(), format_args!("GRANUM_PROFILE is {value:?}: {error}")))
    };
    OUTPUTS.get_or_init(start).as_ref().map(drop).map_err(Error::clone)
}

fn start(value: &str) -> Result<Outputs> {
    let (mut outputs, mut file) = (Outputs::default(), None::<String>);
    let [mut nvtx, mut tracing] = [None, None];
    let mut in_file = false;
    for item in value.split(',') {
        let (word, rest) = item.split_once(':').map_or((item, None), |(word, rest)| (word, Some(rest)));
        let continues = std::mem::take(&mut in_file);
        match (&*word.trim().to_lowercase(), rest, &mut file) {
            ("" | "off" | "0", None, _) => {}
            ("summary", None, _) => outputs.summary = Some(Arc::default()),
            ("nvtx", None, _) => nvtx = Some(optional!("nvtx", Nvtx)?),
            ("tracing", None, _) => tracing = Some(optional!("tracing", Tracing)?),
            ("trace", Some(_), Some(_)) => return Err(invalid!("name only one trace")),
            ("trace", Some(name), None) if !name.trim().is_empty() => (file, in_file) = (Some(name.to_owned()), true),
            // A comma that no output follows belongs to the file's name.
            (_, _, Some(name)) if continues => (*name, in_file) = (format!("{name},{item}"), true),
            _ => return Err(invalid!("set it to off, or to any of summary, trace:FILE, nvtx and tracing with commas")),
        }
    }
    if let Some(file) = file {
        outputs.trace = Some(Arc::new(Trace::create(file.trim().replace("{pid}", &std::process::id().to_string()))?));
    }
    let (summary, trace) = (outputs.summary.clone().map(|it| it as _), outputs.trace.clone().map(|it| it as _));
    if summary.is_some() || trace.is_some() {
        at_exit(finish);
    }
    [summary, trace, tracing, nvtx].into_iter().flatten().map(subscribe).for_each(std::mem::forget);
    subscriber::lose_interest();
    Ok(outputs)
}

/// The subscriber that a feature adds.
macro_rules! optional {
    ($feature:literal, $name:ident) => {
        cfg_select! {
            feature = $feature => { Ok::<Arc<dyn Subscriber>, Error>(Arc::new(super::$name)) }
            _ => {
                Err::<Arc<dyn Subscriber>, _>(Error::new(
                    crate::ErrorKind::Unavailable,
                    concat!("this program was built without that output: turn on granum's `", $feature, "` feature"),
                ))
            }
        }
    };
}
use optional;

pub(super) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: a safe function may be called at any time.
    unsafe { libc::atexit(handler) };
}

extern "C" fn finish() {
    let Some(Ok(Outputs { summary, trace })) = OUTPUTS.get() else { return };
    flush();
    let mut text = summary.as_ref().map_or_else(String::new, |summary| format!("granum: profile\n{summary}"));
    if let Some(Err(error)) = trace.as_ref().map(|trace| trace.finish()) {
        text += &format!("granum: {error}\n");
    }
    // One write keeps the tables of several processes apart. `eprint!` would abort if stderr is closed.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
