//! A timeline in Chrome's JSON trace format, written as it happens.

use std::collections::HashMap;
use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::sync::Mutex;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use super::{Event, Kind, Queue, Subscriber, lock};
use crate::Result;
use crate::error::invalid;

pub(super) struct Trace {
    path: String,
    origin: Instant,
    process: u32,
    /// Empty once the trace is finished, while other threads may still be at work.
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    /// The first error ends the writing.
    file: io::Result<BufWriter<File>>,
    /// The number of each track, and the end of its last piece of device work.
    tracks: HashMap<Track, (usize, Instant)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Track {
    Thread(ThreadId),
    Queue(Queue),
}

impl Writer {
    fn write(&mut self, text: fmt::Arguments<'_>) {
        if let Ok(Err(error)) = self.file.as_mut().map(|file| file.write_fmt(text)) {
            self.file = Err(error);
        }
    }
}

impl Trace {
    pub(super) fn create(path: String) -> Result<Self> {
        let (process, program) = (std::process::id(), std::env::args_os().next().unwrap_or_default());
        let name = Json(&program.to_string_lossy()).to_string();
        let head =
            format!(r#"{{"traceEvents":[{{"ph":"M","name":"process_name","pid":{process},"args":{{"name":{name}}}}}"#);
        let file = File::create(&path).and_then(|mut file| file.write_all(head.as_bytes()).map(|()| file));
        let file = Ok(BufWriter::with_capacity(1 << 16, file.map_err(|error| unwritable(&path, &error))?));
        let writer = Mutex::new(Some(Writer { file, tracks: HashMap::new() }));
        Ok(Self { path, origin: Instant::now(), process, writer })
    }

    pub(super) fn finish(&self) -> Result<()> {
        let Some(mut writer) = lock(&self.writer).take() else { return Ok(()) };
        writer.write(format_args!("\n]}}\n"));
        writer.file.and_then(|mut file| file.flush()).map_err(|error| unwritable(&self.path, &error))
    }

    /// Writes the start (`B`) or end (`E`) of an event or the whole of it (`X`), on its thread or on a device's queue.
    fn record(&self, phase: char, event: &Event, queue: Option<&Queue>, Range { mut start, mut end }: Range<Instant>) {
        let Some(writer) = &mut *lock(&self.writer) else { return };
        let (process, known) = (self.process, writer.tracks.len());
        let track = queue.cloned().map_or(Track::Thread(event.thread.id()), Track::Queue);
        let (track, last) = writer.tracks.entry(track).or_insert((known + 1, self.origin));
        if queue.is_some() {
            // Rounding in a device's clock must not make neighbours overlap, which viewers refuse.
            (start, end) = (start.max(*last), end.max(*last));
            *last = end;
        }
        let track = *track;
        if track > known {
            let name = match queue {
                Some(device) => format!("{} queue", device.space),
                None => event.thread.name().unwrap_or("thread").to_owned(),
            };
            let name = Json(&name);
            writer.write(format_args!(
                ",\n{{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":{process},\"tid\":{track},\"args\":{{\"name\":{name}}}}}"
            ));
        }
        let (name, kind, at) = (Json(event.title()), event.kind.name(), Microseconds(start - self.origin));
        writer.write(format_args!(
            ",\n{{\"ph\":\"{phase}\",\"name\":{name},\"cat\":\"{kind}\",\"pid\":{process},\"tid\":{track},\"ts\":{at}"
        ));
        if phase == 'X' {
            writer.write(format_args!(
                r#","dur":{},"args":{{"space":{}"#,
                Microseconds(end - start),
                Json(&event.space)
            ));
            if let Some(unit) = event.kind.unit() {
                writer.write(format_args!(r#","{unit}":{}"#, event.size));
            }
            if let Some(region) = event.region() {
                writer.write(format_args!(r#","region":{}"#, Json(&region.label)));
            }
            writer.write(format_args!("}}"));
        }
        writer.write(format_args!("}}"));
    }
}

/// The start of a region is written at once, since it may never end.
impl Subscriber for Trace {
    fn begin(&self, event: &Event) {
        if event.kind == Kind::Region {
            self.record('B', event, None, event.start..event.start);
        }
    }

    fn end(&self, event: &Event, at: Instant) {
        match event.kind {
            Kind::Region => self.record('E', event, None, at..at),
            _ => self.record('X', event, None, event.start..at),
        }
    }

    fn times_devices(&self) -> bool {
        true
    }

    fn device(&self, event: &Event, queue: &Queue, time: Range<Instant>) {
        self.record('X', event, Some(queue), time);
    }
}

fn unwritable(path: &str, error: &io::Error) -> crate::Error {
    invalid!("cannot write the trace {path:?}: {error}; choose another file")
}

struct Microseconds(Duration);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1000)
    }
}

/// Text as a JSON string. A JSON library would lengthen the build of every user for this alone.
struct Json<'a>(&'a str);

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}
