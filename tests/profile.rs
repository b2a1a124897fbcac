//! `GRANUM_PROFILE`, each setting in a process of its own.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use granum::Result;
use granum::prelude::*;
use granum::profile::{self, Event, Queue, Subscriber, Summary, push_region, region};
use granum_conformance::child::{self, Ended};
use granum_conformance::{is_skipped, trial};
use serde_json::Value;

const HOSTILE: &str = "a\"}],\\ */ {0} %s\n\0\u{1b}[2J größe";
const STEPS: usize = 300;

fn main() -> Result<()> {
    if let Some(ending) = child::role() {
        return program(&ending);
    }
    macro_rules! trials {
        ($group:expr, $skipped:expr, $arguments:tt: $($name:ident),* $(,)?) => {
            vec![$(trial($group, stringify!($name), $skipped, move || { $name $arguments; Ok(()) })),*]
        };
    }
    let lacks = |backend: &str| is_skipped(backend, backend.parse::<AnySpace>());
    let mut trials = trials!("setting", false, ():
        off_prints_nothing,
        a_bad_value_is_an_error,
        an_unwritable_trace_is_an_error,
        outputs_combine_in_any_case,
        a_summary_stays_bounded,
        nvtx_needs_its_feature,
    );
    trials.extend(trials!("setting", !cfg!(feature = "tracing"), (): tracing_gets_nested_spans));
    trials.extend(trials!("cuda", lacks("cuda"), (): a_device_times_each_piece_of_work));
    for backend in ["serial", "rayon", "cuda"] {
        let skipped = lacks(backend);
        trials.extend(trials!(backend, skipped, (backend): the_summary_counts_by_label, the_trace_is_whole));
    }
    granum_conformance::main(trials)
}

/// Ends in the given way, with a region open and on a device with work still queued.
fn program(ending: &str) -> Result<()> {
    if ending == "tracing" {
        tracing_subscriber::fmt().with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE).init();
    }
    // So the profile starts before a GPU's driver does.
    push_region("run");
    let space = AnySpace::from_env()?;
    let n = if space.name().starts_with("cuda") { 1 << 24 } else { 100 };
    let mut a = View::<f64, 1>::zeros(&space, "a", [n])?;
    space.parallel_reduce(HOSTILE, 0..n, Sum, kernel!(|i| a[i]))?;
    a.subview(..10)?.to_vec()?;
    std::thread::scope(|scope| scope.spawn(|| space.fence()).join().unwrap())?;
    for _ in 0..STEPS {
        let _step = region("step");
        space.parallel_for("add", 0..n, kernel!(|i| a[i] += 1.0))?;
    }
    match ending {
        "exit" => std::process::exit(3),
        "panic" => panic!("on purpose"),
        "forget" => std::mem::forget((space, a)),
        _ => {}
    }
    Ok(())
}

const ENDINGS: [(&str, i32); 4] = [("return", 0), ("forget", 0), ("exit", 3), ("panic", 101)];

fn run(backend: &str, ending: &str, setting: &str) -> Ended {
    child::run(ending, &[("GRANUM_BACKEND", backend), ("GRANUM_PROFILE", setting)])
}

fn on_serial(setting: &str) -> Ended {
    run("serial", "return", setting)
}

/// The columns of the one row that ends with this indented label.
#[track_caller]
fn row<'a>(table: &'a str, kind: &str, label: &str) -> Vec<&'a str> {
    let columns = |line: &'a str| Vec::from_iter(line.split_whitespace());
    let mut rows = table.lines().filter(|line| line.ends_with(label)).map(columns).filter(|row| row[5] == kind);
    let row = rows.next().unwrap_or_else(|| panic!("no {kind} {label:?} in:\n{table}"));
    assert_eq!(rows.next(), None, "{table}");
    row
}

fn the_summary_counts_by_label(backend: &str) {
    for (ending, code) in ENDINGS {
        let Ended { code: actual, stdout, stderr: table } = run(backend, ending, "summary");
        assert_eq!((actual, &*stdout), (Some(code), ""), "{table}");
        let (run, step) = (row(&table, "region", "  run"), row(&table, "region", "    step"));
        let add = row(&table, "kernel", "      add");
        assert_eq!([run[0], step[0], add[0]].map(|count| count.parse::<usize>().unwrap()), [1, STEPS, STEPS]);
        let host = [&run, &step, &add].map(|row| row[1].parse::<f64>().unwrap());
        assert!(host[0] >= host[1] && host[1] >= host[2] && host[2] > 0.0, "{table}");
        assert!(add[6].starts_with(backend) && (add[2] == "-") == (backend != "cuda") && add[2] == step[2], "{table}");
        assert_eq!(row(&table, "copy", "a -> slice")[4], "80");
        assert_eq!(row(&table, "allocation", " a")[0], "1");
        assert_eq!(row(&table, "reduction", r#"a"}],\ */ {0} %s\n\0\u{1b}[2J größe"#)[0], "1");
    }
}

fn events_of(file: &std::path::Path) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).expect("the trace is JSON");
    trace["traceEvents"].as_array().expect("it has events").clone()
}

fn the_trace_is_whole(backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Run one, two:three.json");
    for (ending, code) in ENDINGS {
        let ended = run(backend, ending, &format!("trace:{}", file.display()));
        assert_eq!(ended.code, Some(code), "{ended:?}");
        let events = events_of(&file);
        let count =
            |phase: &str, name: &str| events.iter().filter(|it| it["ph"] == phase && it["name"] == name).count();
        // A GPU's work appears on the calling thread and on its queue.
        let tracks = if backend == "cuda" { 2 } else { 1 };
        assert_eq!([count("B", "run"), count("B", "step"), count("E", "step")], [1, STEPS, STEPS]);
        assert_eq!(
            [count("X", "add"), count("X", HOSTILE), count("X", "a -> slice")],
            [tracks * STEPS, tracks, tracks]
        );
        assert_eq!(count("M", "thread_name"), 1 + tracks);
        // Viewers need the slices of a track to nest. Each is written as it ends, so it follows those inside it.
        let mut finished = HashMap::<u64, Vec<Range<u64>>>::new();
        for slice in events.iter().filter(|it| it["ph"] == "X") {
            let [start, length] = ["ts", "dur"].map(|field| (slice[field].as_f64().unwrap() * 1e3).round() as u64);
            let earlier = finished.entry(slice["tid"].as_u64().unwrap()).or_default();
            while earlier.pop_if(|inner| start <= inner.start && inner.end <= start + length).is_some() {}
            assert!(earlier.last().is_none_or(|before| before.end <= start), "{slice} overlaps {earlier:?}");
            earlier.push(start..start + length);
            assert!(slice["name"] != "add" || slice["args"]["region"] == "step", "{slice}");
        }
    }
}

fn off_prints_nothing() {
    for setting in ["", "  ", " Off ", "0"] {
        let ended = on_serial(setting);
        assert!(ended.succeeded().is_empty() && ended.stderr.is_empty(), "{ended:?}");
    }
}

fn a_bad_value_is_an_error() {
    for setting in ["sumary", "trace", "trace: ", "summary:table.txt", "summary,größe"] {
        on_serial(setting).refused(&["GRANUM_PROFILE", setting, "summary, trace:FILE"]);
    }
    on_serial("trace:a,trace:b").refused(&["only one trace"]);
}

fn an_unwritable_trace_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for file in [folder.path().join("missing").join("trace.json"), folder.path().to_owned()] {
        on_serial(&format!("trace:{}", file.display())).refused(&[
            "GRANUM_PROFILE",
            "cannot write",
            &format!("{file:?}"),
        ]);
    }
}

fn outputs_combine_in_any_case() {
    for order in [" Summary , TRACE : FILE \n", "\tTrace:FILE,SUMMARY"] {
        let folder = tempfile::tempdir().unwrap();
        let setting = order.replace("FILE", folder.path().join("Rank{pid}").to_str().unwrap());
        assert_eq!(row(&on_serial(&setting).stderr, "kernel", "add")[0], STEPS.to_string());
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        assert_eq!(file, folder.path().join(format!("Rank{}", events_of(&file)[0]["pid"])));
    }
}

fn a_summary_stays_bounded() {
    let summary = Arc::new(Summary::default());
    let subscription = profile::subscribe(summary.clone());
    let launch = |label: &str| Host.host_for(label, 0..1, (), |_, ()| {}).unwrap();
    for step in 0..10_000 {
        let _step = region(&format!("step {step}"));
        launch("first");
    }
    let forgotten = region("forgotten");
    (0..10_000).for_each(|depth| push_region(&format!("depth {depth}")));
    launch("second");
    drop((forgotten, subscription));
    let table = summary.to_string();
    let on_host = |row: &Vec<&str>| row[5] == "kernel" && ["first", "(others)"].contains(row.last().unwrap());
    let rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace())).filter(on_host);
    assert!(rows.map(|row| row[0].parse::<usize>().unwrap()).sum::<usize>() > 10_000);
    assert!(table.lines().count() < 4200);
}

fn nvtx_needs_its_feature() {
    let ended = on_serial("NVTX");
    if cfg!(feature = "nvtx") {
        assert_eq!(ended.succeeded(), "");
    } else {
        ended.refused(&["GRANUM_PROFILE", "`nvtx` feature"]);
    }
}

fn tracing_gets_nested_spans() {
    let ended = run("serial", "tracing", "Tracing");
    let add = r#"label="step" space="" size=0}:granum{kind="kernel" label="add" space="serial" size=100}"#;
    assert_eq!(ended.succeeded().matches(add).count(), STEPS, "{ended:?}");
}

/// Keeps the device times of this test's events, by label.
#[derive(Default)]
struct Times(Mutex<Vec<(Arc<str>, Range<Instant>)>>);

impl Subscriber for Times {
    fn times_devices(&self) -> bool {
        true
    }

    fn device(&self, event: &Event, _: &Queue, time: Range<Instant>) {
        if event.parent.as_ref().is_some_and(|parent| &*parent.label == "timed") {
            self.0.lock().unwrap().push((event.label.clone(), time));
        }
    }
}

fn a_device_times_each_piece_of_work() {
    let work = || {
        let space: AnySpace = "cuda".parse()?;
        let _timed = region("timed");
        let mut a = View::<u32, 1>::zeros(&space, "a", [1000])?;
        let mut graph = space.record("graph", || a.fill(7))?;
        space.parallel_for("first", 0..1000, kernel!(|i| a[i] = i as u32 ^ 5))?;
        graph.replay(&mut a)?;
        space.parallel_scan_in_place("prefix", Sum, Scan::Inclusive, &mut a)?;
        granum::algorithms::sort(&space, &mut a)?;
        a.to_vec().map(drop)
    };
    let times = Arc::new(Times::default());
    let subscription = profile::subscribe(times.clone());
    work().unwrap();
    drop(subscription);
    let times = times.0.lock().unwrap();
    let mut labels = Vec::from_iter(times.iter().map(|(label, _)| &**label));
    labels.dedup();
    assert_eq!(labels, ["a", "first", "graph", "prefix", "sort", "a -> slice"]);
    assert!(times.iter().all(|(_, time)| time.end - time.start > Duration::ZERO), "{times:?}");
}
