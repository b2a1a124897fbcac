//! From a launch's typed tree to CUDA C++.
//!
//! The source is the prelude, the program's types and functions, one *skeleton* that maps threads to iterations, and
//! the entry point. Nothing of the user's text reaches it except file names, which are escaped, and the names of the
//! kernel and its functions, which are reduced to letters and digits.

mod atomic;
mod checks;
mod expression;
mod function;
mod types;
mod weight;

use std::fmt::Write;

use granum_core::Result;
use granum_core::backend::{Arguments, Launch, Lowering, Widths};
use granum_core::ir::{Arena, Function, Repr, Site};

use crate::geometry::{Addresses, Class, Schedule};

/// The source of one kernel.
pub struct Source {
    /// The name of the entry point.
    pub name: String,
    /// The places that can fault or print, by their number in the code.
    pub sites: Vec<Site>,
    /// The lanes of a team, if iterations are teams.
    pub team: Option<u32>,
    /// Whether the launch is a scan or a compaction.
    pub chained: bool,
    /// Whether rows pass through shared memory.
    pub staged: bool,
    pub(crate) schedule: Schedule,
    pub(crate) prints: bool,
    /// Whether the kernel needs NVRTC's option for 128-bit integers.
    pub(crate) int128: bool,
    pub(crate) fused: bool,
    /// Everything before the skeleton.
    head: String,
    entry: String,
}

/// How failed checks reach the trap function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Checks {
    /// In a function that has many, they share their calls of it.
    #[default]
    Shared,
    /// Each has its own call, which is what benchmarks and tests compare with.
    Separate,
}

/// Writes C++ for one program.
#[derive(Default)]
struct Emitter {
    types: types::Types,
    weights: weight::Weights,
    /// The most words that a site reports.
    words: usize,
    prints: bool,
    atomics: bool,
    /// Whether iterations are teams.
    teams: bool,
    /// As in [`Source`].
    chained: bool,
    /// As in [`Class`].
    streams: bool,
    checks: Checks,
    /// The name of each function.
    names: Vec<String>,
}

impl Source {
    /// The source for a launch whose captures are packed in `arguments`.
    pub fn new(launch: &Launch<'_>, arguments: &Arguments) -> Result<Self> {
        Self::with_checks(launch, arguments, Checks::Shared)
    }

    pub(crate) fn with_checks(launch: &Launch<'_>, arguments: &Arguments, checks: Checks) -> Result<Self> {
        let arena = Arena::new();
        let class = Class::of(launch);
        let widths = class.teams().unwrap_or(Widths::SINGLE);
        let mut lowering = Lowering::new(&arena, widths);
        let body = lowering.function(launch.body, launch.proved)?;
        let reducer = launch.reduction.iter().flat_map(|reduce| [reduce.identity, reduce.lift, reduce.combine]);
        let reducer = reducer.map(|function| lowering.function(function, false)).collect::<Result<Vec<_>>>()?;
        let setup = lowering.setup(launch.captures, arguments)?;
        let program = lowering.finish();
        let weights = weight::Weights::of(&program);
        let schedule = class.schedule(weights.is_light(body, class.huge), writes_apart(&setup, arguments));

        let name = |(number, function): (usize, &Function<'_>)| format!("fn{number}_{}", identifier(function.name));
        let names = Vec::from_iter(program.functions.iter().enumerate().map(name));
        let mut emitter = Emitter {
            weights,
            teams: class.teams().is_some(),
            chained: launch.reduction.is_some_and(|reduce| reduce.prefixes.is_some()),
            streams: class.streams,
            checks,
            names: names.clone(),
            ..Emitter::default()
        };
        let mut code = String::new();
        program.tables.iter().enumerate().for_each(|(number, (ty, bytes))| emitter.table(&mut code, number, ty, bytes));
        program
            .functions
            .iter()
            .enumerate()
            .for_each(|(number, function)| emitter.function(&mut code, number, function));

        let index = program.functions[body].locals[1];
        let index = match index.repr() {
            Repr::Array(_, rank) => format!(
                "{}{{{{{}}}}}",
                emitter.types.name(index),
                list(
                    (0..rank).map(|axis| format!("i.along[{}]", if launch.reversed { rank - 1 - axis } else { axis }))
                )
            ),
            _ => "i.along[0]".to_owned(),
        };
        let (roots, body) = (emitter.expression(setup.result), &names[body]);
        let mut calls = format!("[&](Index i) {{ return {body}(c, {roots}.f0, {index}, {roots}.f1); }}");
        if let [identity, lift, combine] = reducer[..] {
            let [item, position, partial] = [(lift, 1), (lift, 2), (combine, 1)]
                .map(|(function, k)| emitter.types.name(program.functions[function].locals[k]));
            let [identity, lift, combine] = [identity, lift, combine].map(|function| &names[function]);
            write!(calls, ",\n[&] {{ return {identity}(c, {roots}.f2); }}")
                .and(write!(
                    calls,
                    ",\n[&]({item} item, {position} position) {{ return {lift}(c, {roots}.f2, item, position); }}"
                ))
                .and(write!(calls, ",\n[&]({partial} a, {partial} b) {{ return {combine}(c, {roots}.f2, a, b); }}"))
                .expect(INFALLIBLE);
        }
        let name = format!("granum_kernel_{}", identifier(launch.label));
        let staged = class.staging().into_iter().flat_map(|staging| staging.rows(launch));
        let staged = Vec::from_iter(staged.map(|(row, is_loaded)| (arguments.parameter_of(row), is_loaded)));
        let entry = emitter.entry(&name, &setup, arguments, &staged, &calls);

        let int128 = emitter.types.uses_int128();
        let head = format!(
            "#define GRANUM_WORDS {}\n{}{}constexpr int RANK = {};\nconstexpr u32 UNROLL = {}, TEAM = {};\nconstexpr bool WIDE = {}, ORDERED = {}, SPREAD = {}, EARLY = {};\n{}{}{}{}{code}",
            emitter.words.max(1),
            if int128 { "#define GRANUM_INT128\n" } else { "" },
            include_str!("../device/prelude.cu"),
            launch.start.len(),
            schedule.unroll,
            widths.team,
            class.wide,
            launch.reduction.is_some_and(|reduce| reduce.ordered),
            schedule.spread,
            schedule.early,
            include_str!("../device/launch.cu"),
            if emitter.teams { include_str!("../device/group.cu") } else { "" },
            if emitter.atomics { include_str!("../device/atomic.cu") } else { "" },
            emitter.types.definitions(),
        );
        Ok(Self {
            name,
            sites: program.sites,
            team: class.teams().map(|widths| widths.team),
            chained: emitter.chained,
            staged: !staged.is_empty(),
            schedule,
            prints: emitter.prints,
            int128,
            fused: launch.fused,
            head,
            entry,
        })
    }

    /// The bytes of large scratch in the whole grid.
    pub fn large_scratch(&self, launch: &Launch<'_>) -> usize {
        self.schedule.geometry(launch).large
    }

    /// The entry point's first parameter, for a first launch.
    pub fn launch_words(&self, launch: &Launch<'_>, addresses: Addresses) -> Vec<u64> {
        let mut words = Vec::new();
        self.schedule.geometry(launch).describe(&mut words, launch, 1, addresses);
        words
    }

    /// The whole source. It expects `GRANUM_ABORT` to be defined as the statement that ends a thread.
    pub fn text(&self) -> String {
        self.with_skeleton(&self.schedule.skeleton())
    }

    /// The source with other definitions of `run`, which is how tests run it without a GPU.
    pub fn with_skeleton(&self, skeleton: &str) -> String {
        format!("{}#line 1 \"granum-skeleton\"\n{skeleton}{}", self.head, self.entry)
    }
}

/// Whether the kernel writes a view in which one store of a warp covers only parts of the sectors of memory.
fn writes_apart(setup: &Function<'_>, arguments: &Arguments) -> bool {
    /// The most bytes that a thread stores at once.
    const STORE: usize = 16;
    let views = setup.locals[..setup.parameters].iter().enumerate().filter_map(|(k, ty)| match ty.repr() {
        Repr::Pointer(element) => Some((k, element.layout().map_or(0, |(size, _)| size))),
        _ => None,
    });
    views
        .zip(arguments.unit_axes())
        .any(|((k, size), &unit)| !arguments.is_read_only(k) && (size > STORE || unit == u8::MAX))
}

const INFALLIBLE: &str = "a string takes any text";

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// The part of an identifier that stands for a user's name.
fn identifier(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
