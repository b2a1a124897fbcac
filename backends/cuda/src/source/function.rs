//! C++ for statements, functions and tables. All locals are declared first, so that `goto` can cross any of them.

use std::fmt::Write;

use granum_core::backend::Arguments;
use granum_core::ir::{Collective, Expr, Function, Repr, Stmt, Type};

use super::checks::SharedCalls;
use super::types::is_empty;
use super::{Checks, Emitter, INFALLIBLE, list};

/// The text of one function, in which every statement stays on the line of the Rust that it comes from.
struct Body {
    text: String,
    file: String,
    /// The calls that its checks share, if they do.
    shared: Option<SharedCalls>,
}

impl Body {
    fn new(function: &Function<'_>) -> Self {
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("\\{byte:03o}")
            }
        };
        Self { text: String::new(), file: function.file.bytes().map(escape).collect(), shared: None }
    }

    fn push(&mut self, text: impl AsRef<str>) {
        self.text.push_str(text.as_ref());
        self.text.push(' ');
    }

    fn line(&mut self, line: u32) {
        write!(self.text, "\n#line {} \"{}\"\n", line.max(1), self.file).expect(INFALLIBLE);
    }
}

impl Emitter {
    pub(super) fn table(&mut self, out: &mut String, number: usize, ty: &Type<'_>, bytes: &[u8]) {
        let align = ty.layout().map_or(1, |(_, align)| align);
        let word = align.min(8);
        let words = bytes
            .chunks(word)
            .map(|chunk| format!("{}u", chunk.iter().rfold(0u64, |word, &byte| word << 8 | u64::from(byte))));
        writeln!(out, "alignas({align}) static __device__ const u{} table{number}[] = {{{}}};", 8 * word, list(words))
            .expect(INFALLIBLE);
    }

    pub(super) fn function(&mut self, out: &mut String, number: usize, function: &Function<'_>) {
        let parameters = (0..function.parameters).map(|k| format!(", {} v{k}", self.types.name(function.locals[k])));
        let (parameters, mut body) = (String::from_iter(parameters), Body::new(function));
        body.line(function.line);
        let (result, context) = (self.types.name(function.result.ty), if self.teams { "Team" } else { "Context" });
        body.push(format!("INLINE {result} {}({context} c{parameters}) {{", self.names[number]));
        body.shared = SharedCalls::of(function).filter(|_| self.checks == Checks::Shared);
        if let Some(shared) = &body.shared {
            self.words = self.words.max(shared.words());
            body.push(shared.declarations());
        }
        self.contents(&mut body, function);
        body.push(format!("return {};", self.expression(function.result)));
        body.text.extend(body.shared.iter().flat_map(SharedCalls::calls));
        writeln!(out, "{}}}", body.text).expect(INFALLIBLE);
    }

    /// The `__global__` function, which rebuilds the captures and hands `calls` to the skeleton. `staged` has the
    /// parameter of each view whose rows pass through shared memory, and whether they are loaded.
    pub(super) fn entry(
        &mut self,
        name: &str,
        setup: &Function<'_>,
        arguments: &Arguments,
        staged: &[(usize, bool)],
        calls: &str,
    ) -> String {
        let parameter = |(k, &ty): (usize, &&Type<'_>)| {
            // What other lanes write or stage must be read again after a barrier, and a chain may overwrite its own input.
            let is_own =
                (!self.teams && !self.chained || arguments.is_read_only(k)) && staged.iter().all(|row| row.0 != k);
            let restrict = if is_own && matches!(ty.repr(), Repr::Pointer(_)) { " __restrict__" } else { "" };
            format!(",\n    {}{restrict} v{k}", self.types.name(ty))
        };
        let parameters = String::from_iter(setup.locals[..setup.parameters].iter().enumerate().map(parameter));
        let mut body = Body::new(setup);
        let mut after = String::new();
        for (number, &(k, is_loaded)) in staged.iter().enumerate() {
            body.push(if number == 0 { "u32 used = 0;" } else { "" });
            body.push(format!("const auto rows{k} = stage<{is_loaded}>(launch, v{k}, v{}, v{}, used);", k + 1, k + 2));
            after.extend((!arguments.is_read_only(k)).then(|| format!("unstage(launch, rows{k});\n")));
        }
        self.contents(&mut body, setup);
        // Unless it is told a number of blocks, the assembler saves registers that would keep more loads in flight.
        let bounds = if self.streams { "BLOCK, 1" } else { "BLOCK" };
        format!(
            "extern \"C\" __global__ void __launch_bounds__({bounds}) {name}(const Launch launch{parameters}) {{\n\
             if (*launch.skip) return;\nconst auto c = {};\n{}\n#line 1 \"granum-entry\"\nrun(launch, {calls});\n{after}}}\n",
            if self.teams { "team_of(launch)" } else { "launch.context" },
            body.text
        )
    }

    fn contents(&mut self, body: &mut Body, function: &Function<'_>) {
        for (k, ty) in function.locals.iter().enumerate().skip(function.parameters).filter(|(_, ty)| !is_empty(ty)) {
            body.push(format!("{} v{k};", self.types.name(ty)));
        }
        self.statements(body, &function.body);
    }

    fn words(&mut self, words: &[Expr<'_>]) -> String {
        self.words = self.words.max(words.len());
        format!("Words{{{{{}}}}}", list(words.iter().map(|&word| self.expression(word))))
    }

    fn collective(&mut self, width: u32, collective: Collective<'_>) -> String {
        let mut text = |expr| self.expression(expr);
        match collective {
            Collective::Sync => format!("group_sync<{width}>();"),
            Collective::Store(place, _) | Collective::Shuffle { result: place, .. } if is_empty(place.ty) => {
                String::new()
            }
            Collective::Store(place, value) => format!("group_store<{width}>(&{}, {});", text(place), text(value)),
            Collective::Shuffle { result, value, from, span } => {
                format!("{} = group_shuffle<{width}>({}, {}, {});", text(result), text(value), text(from), text(span))
            }
            Collective::Scratch { result, large, offset, size } => {
                let (memory, result) = (if large { "c.large_scratch" } else { "c.scratch" }, text(result));
                format!(
                    "{result} = (decltype({result}))group_scratch<{width}>({memory}, {}, {});",
                    text(offset),
                    text(size)
                )
            }
        }
    }

    fn statements(&mut self, body: &mut Body, statements: &[Stmt<'_>]) {
        for statement in statements {
            match *statement {
                Stmt::Assign(place, _) if is_empty(place.ty) => {}
                Stmt::Assign(place, value) => {
                    body.push(format!("{} = {};", self.expression(place), self.expression(value)))
                }
                Stmt::Call(function, ref arguments, result) => {
                    if !is_empty(result.ty) {
                        body.push(self.expression(result) + " =");
                    }
                    let arguments =
                        String::from_iter(arguments.iter().map(|&argument| format!(", {}", self.expression(argument))));
                    body.push(format!("{}(c{arguments});", self.names[function]));
                }
                Stmt::If(condition, ref then, ref otherwise) => {
                    body.push(format!("if ({}) {{", self.expression(condition)));
                    self.statements(body, then);
                    if !otherwise.is_empty() {
                        body.push("} else {");
                        self.statements(body, otherwise);
                    }
                    body.push("}");
                }
                Stmt::Loop(ref inner) => {
                    if let Some(unrolling) = self.weights.unrolling(inner) {
                        body.push(format!("_Pragma(\"{unrolling}\")"));
                    }
                    body.push("for (;;) {");
                    self.statements(body, inner);
                    body.push("}");
                }
                Stmt::Block(label, ref inner) => {
                    self.statements(body, inner);
                    body.push(format!("end{label}:;"));
                }
                Stmt::Break(label) => body.push(format!("goto end{label};")),
                Stmt::Fault(condition, site, ref words) if let Some(shared) = &body.shared => {
                    let jump = shared.jump(site, words.iter().map(|&word| self.expression(word)));
                    body.push(format!("if ({}) {{ {jump} }}", self.expression(condition)));
                }
                Stmt::Fault(condition, site, ref words) => {
                    body.push(format!(
                        "if ({}) granum_fail(c, {site}, {});",
                        self.expression(condition),
                        self.words(words)
                    ));
                }
                Stmt::Print(site, ref words) => {
                    self.prints = true;
                    body.push(format!("granum_print(c, {site}, {});", self.words(words)));
                }
                Stmt::Collective(width, collective) => body.push(self.collective(width, collective)),
                Stmt::Atomic(atomic) => body.push(self.atomic(atomic)),
                Stmt::Overlap => {}
                Stmt::Line(line) => body.line(line),
            }
        }
    }
}
