//! Writes a well-typed kernel from a seed, by filling the holes of [`grammar`]'s rules.

mod grammar;
mod types;

use std::collections::HashMap;

use fastrand::Rng;
use grammar::{AGGREGATES, EXPRESSIONS, Rule, STATEMENTS};
use types::{ANY, Class, FLOAT, INTEGER, NUMBER, SIGNED, Type, UNSIGNED};

/// A kernel gets no further statement once it has used this many rules.
const RULES: usize = 12;
/// How deep expressions nest, and how deep blocks do.
const DEPTH: usize = 2;

#[derive(Clone)]
struct Variable {
    path: String,
    ty: Type,
    mutable: bool,
}

/// What one use of a rule has drawn.
struct Use {
    types: HashMap<&'static str, Type>,
    place: String,
    name: String,
}

struct Generator {
    random: Rng,
    /// The few types that this kernel prefers, so that its variables meet.
    palette: [Type; 2],
    variables: Vec<Variable>,
    labels: Vec<String>,
    /// Whether the expression being written may change no variable.
    pure: bool,
    rules: usize,
    expression_depth: usize,
    block_depth: usize,
}

/// A block that reads `x` and gives the bits of its variables.
pub(crate) fn kernel(seed: u64) -> String {
    let mut random = Rng::with_seed(seed).fork();
    let palette = [NUMBER, ["f", ANY][random.usize(..2)]].map(|class| draw(&mut random, Type::all(), class).unwrap());
    let (variables, labels, pure, rules, expression_depth, block_depth) = Default::default();
    let mut generator = Generator { random, palette, variables, labels, pure, rules, expression_depth, block_depth };
    let mut text = String::new();
    for (k, ty) in palette.into_iter().enumerate() {
        text += &format!("    let mut a{k} = x.{ty}.{k};\n");
        generator.variables.push(Variable { path: format!("a{k}"), ty, mutable: true });
    }
    while generator.rules < RULES {
        text += &format!("    {}\n", generator.statement());
    }
    format!("{{\n{text}    {}\n}}", generator.result())
}

fn draw(random: &mut Rng, types: impl IntoIterator<Item = Type>, class: Class) -> Option<Type> {
    random.choice(Vec::from_iter(types.into_iter().filter(|ty| ty.is(class))))
}

/// Splits `a,b)rest` into its alternatives and the rest.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                found.push(&text[start..at]);
                start = at + 1;
                if character == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    (found, &text[start..])
}

impl Generator {
    fn ty(&mut self, class: Class) -> Type {
        let preferred = draw(&mut self.random, self.palette, class).filter(|_| self.random.u8(..4) != 0);
        preferred.or_else(|| draw(&mut self.random, Type::all(), class)).expect("no class is empty")
    }

    fn variable(&mut self, ty: Type, mutable: bool) -> Option<String> {
        let fitting = self.variables.iter().filter(|variable| variable.ty == ty && (variable.mutable || !mutable));
        self.random.choice(Vec::from_iter(fitting)).map(|variable| variable.path.clone())
    }

    fn declare(&mut self, path: String, ty: Type, mutable: bool) {
        self.variables.retain(|shadowed| shadowed.path != path);
        self.variables.push(Variable { path, ty, mutable });
    }

    fn begin(&mut self, ty: Type) -> Use {
        self.rules += 1;
        let classes = [("A", ANY), ("N", NUMBER), ("I", INTEGER), ("S", SIGNED), ("U", UNSIGNED), ("F", FLOAT)];
        let mut types = HashMap::from(classes.map(|(letter, class)| (letter, self.ty(class))));
        types.extend(Type::all().map(|ty| (ty.0, ty)).chain([("T", ty), ("V", ty.twin())]));
        let place = self.variable(ty, true).filter(|_| !self.pure).unwrap_or_default();
        Use { types, place, name: format!("v{}", self.rules) }
    }

    fn rule(&mut self, rules: &[Rule], used: &Use) -> &'static str {
        let fits =
            |(class, _, text): &&Rule| used.types["T"].is(class) && !(used.place.is_empty() && text.contains("$place"));
        let weighted = rules.iter().filter(fits).flat_map(|&(_, weight, text)| std::iter::repeat_n(text, weight));
        self.random.choice(Vec::from_iter(weighted)).expect("every type has a rule")
    }

    fn expression(&mut self, ty: Type) -> String {
        let depth = self.expression_depth;
        if depth < DEPTH && self.rules < 2 * RULES && self.random.usize(..4) >= 2 * depth + self.block_depth.min(1) {
            let used = self.begin(ty);
            let rule = self.rule(EXPRESSIONS, &used);
            self.expression_depth += 1;
            let text = self.fill(rule, &used);
            self.expression_depth -= 1;
            return text;
        }
        match (self.random.u8(..8), self.variable(ty, false)) {
            (0, _) => ty.literal(&mut self.random, true),
            (1..5, Some(variable)) => variable,
            _ => format!("x.{ty}.{}", self.random.u8(..3)),
        }
    }

    fn statement(&mut self) -> String {
        let ty = self.ty(ANY);
        let mut used = self.begin(ty);
        if self.random.u8(..6) == 0 {
            let (rule, parts) = AGGREGATES[self.random.usize(..AGGREGATES.len())];
            let text = self.fill(rule, &used);
            parts.iter().for_each(|(part, ty)| self.declare(format!("{}{part}", used.name), used.types[ty], true));
            return text;
        }
        let rule = self.rule(STATEMENTS, &used);
        if rule.contains("mut $new") && self.random.u8(..4) == 0 {
            used.name = format!("a{}", self.random.u8(..2));
        }
        let text = self.fill(rule, &used);
        if rule.contains("$new") {
            self.declare(used.name, ty, rule.contains("mut $new"));
        }
        text
    }

    /// Statements in a scope of their own, which end by changing a variable outside it.
    fn block(&mut self) -> String {
        let outer = self.variables.clone();
        self.block_depth += 1;
        let mut text = if self.block_depth <= DEPTH && self.rules < RULES { self.statement() } else { String::new() };
        let ty = self.ty(ANY);
        if let Some(place) = self.variable(ty, true) {
            text += &format!("\n        {place} = {};", self.expression(ty));
        }
        self.block_depth -= 1;
        self.variables = outer;
        text
    }

    fn loop_body(&mut self, used: &Use) -> String {
        let outer = self.variables.clone();
        self.declare("k".to_owned(), used.types["T"], false);
        self.labels.push(format!("'{}", used.name));
        let text = self.fill("{ $block }\n        if $~bool { $jump }", used);
        self.labels.pop();
        self.variables = outer;
        text
    }

    fn jump(&mut self) -> String {
        match self.random.choice(&self.labels) {
            Some(label) => format!("{} {label};", ["break", "continue"][self.random.usize(..2)]),
            None => format!("return {};", self.result()),
        }
    }

    fn result(&self) -> String {
        let bits = |Variable { path, ty, .. }: &Variable| {
            if ty.is(FLOAT) { format!("bits({path})") } else { format!("{path} as u128") }
        };
        format!("outputs([{}])", Vec::from_iter(self.variables.iter().map(bits)).join(", "))
    }

    fn pattern(&mut self, ty: Type) -> String {
        let (value, low) = (ty.integer(&mut self.random), self.random.u8(..6));
        match self.random.u8(..5) {
            0 => format!("{value}..={ty}::MAX"),
            1 => format!("..={value}"),
            2 => format!("{low}..{}", low + self.random.u8(1..6)),
            3 => format!("{ty}::MIN"),
            _ => value,
        }
    }

    fn fill(&mut self, rule: &str, used: &Use) -> String {
        let Some((before, rest)) = rule.split_once('$') else { return rule.to_owned() };
        let (filled, rest) = if let Some(rest) = rest.strip_prefix('(') {
            let (choices, rest) = alternatives(rest);
            let choice = choices[self.random.usize(..choices.len())];
            (self.fill(choice, used), rest)
        } else {
            let (mark, rest) = rest.split_at(usize::from(rest.starts_with(['~', '#', '@', '?'])));
            let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
            (self.hole(mark, name, used), rest)
        };
        format!("{before}{filled}{}", self.fill(rest, used))
    }

    fn hole(&mut self, mark: &str, name: &str, used: &Use) -> String {
        match (mark, name) {
            ("#", _) => used.types[name].to_string(),
            ("@", _) => used.types[name].literal(&mut self.random, false),
            ("?", _) => self.pattern(used.types[name]),
            ("~", _) => {
                let outer = std::mem::replace(&mut self.pure, true);
                let text = self.expression(used.types[name]);
                self.pure = outer;
                text
            }
            (_, "place") => used.place.clone(),
            (_, "new" | "name") => used.name.clone(),
            (_, "label") => format!("'{}", used.name),
            (_, "block") => self.block(),
            (_, "body") => self.loop_body(used),
            (_, "jump") => self.jump(),
            (_, "count") => self.fill("($I as usize & 7)", used),
            (_, "index") => self.fill("($I as usize % $(3,3,3,4))", used),
            (_, "shift") => {
                let (mask, constant) = (used.types["T"].bits() - 1, self.random.u32(..used.types["T"].bits()));
                self.fill(&format!("$($I,($I & {mask}),($I & {mask}),{constant})"), used)
            }
            _ => self.expression(used.types[name]),
        }
    }
}
