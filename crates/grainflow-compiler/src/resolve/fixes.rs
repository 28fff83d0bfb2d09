//! Edits to the YAML, for helps that can be pasted in.

use super::Resolver;
use crate::diagnostic::Span;
use crate::syntax::{Entry, ExprKind, Name, Operation, Path, Reading, Shape};

pub type Edits = Vec<(Span, String)>;

impl Resolver {
    /// The step or target that is being resolved, as it was written.
    pub(super) fn current_reading(&self) -> Option<Reading> {
        let flow = self.flow();
        let mut readings =
            flow.steps.iter().map(|step| &step.reading).chain(flow.targets.iter().map(|target| &target.reading));
        readings.find(|reading| reading.name.span == self.step_span()).cloned()
    }

    /// Adds a step to the flow.
    pub(super) fn add_step(&self, name: &str, body: &str) -> Edits {
        let flow = self.flow();
        let step = format!("{name}: {{ {body} }}");
        match (flow.steps.first(), flow.steps_key, flow.targets_key) {
            (Some(first), ..) => vec![self.entry_before(first.reading.name.span, &step)],
            (None, None, Some(targets)) => {
                let indent = self.indent_at(targets);
                vec![(targets.before(), format!("steps:\n{indent}  {step}\n{indent}"))]
            }
            _ => Vec::new(),
        }
    }

    /// Adds `option` to the step or target that is being resolved.
    pub(super) fn add_option(&self, option: &str) -> Edits {
        let Some(reading) = self.current_reading() else { return Vec::new() };
        let body = self.files.slice(reading.body);
        let inner = body.strip_prefix('{').map_or(body, str::trim_start);
        let start = reading.body.start + (body.len() - inner.len()) as u32;
        vec![self.entry_before(Span { start, ..reading.body }, option)]
    }

    /// Adds an item to a list, whose last item is at `last`.
    pub(super) fn add_item(&self, list: Span, last: Span, item: &str) -> Edits {
        let text = self.files.slice(list).trim_end();
        if let Some(inside) = text.strip_suffix(']').filter(|_| text.starts_with('[')) {
            let end = list.start + inside.trim_end().trim_end_matches(',').len() as u32;
            return vec![(Span { start: end, end, ..list }, format!(", {item}"))];
        }
        let line = self.line_before(last);
        match line.find('-').filter(|dash| line[..*dash].trim().is_empty()) {
            Some(dash) => {
                let start = last.start - (line.len() - dash) as u32;
                let items = item.split(", ").map(|item| format!("- {item}\n{}", &line[..dash]));
                vec![(Span { start, end: start, ..last }, items.collect())]
            }
            None => vec![(list, format!("[{text}, {item}]"))],
        }
    }

    /// Puts a function around a reference. A plain reference in a list of fields gains its name.
    pub(super) fn wrap_in(&self, function: &str, path: &Path) -> Edits {
        let plain = |entry: &Entry| {
            !entry.named && matches!(&entry.expr.kind, ExprKind::Path(known) if known.span == path.span)
        };
        let flow = self.flow();
        let groups = flow.steps.iter().flat_map(|step| match &step.operation {
            Operation::Aggregate { group_by, .. } | Operation::Pivot { group_by, .. } => &group_by[..],
            _ => &[],
        });
        let shaped = self
            .current_reading()
            .is_some_and(|reading| matches!(&reading.shape, Shape::Fields(entries) if entries.iter().any(plain)));
        let unnamed = shaped || groups.into_iter().any(plain);
        let name = path.names.last().filter(|_| unnamed).map(|last| format!("{}: ", last.text)).unwrap_or_default();
        vec![(path.span.before(), format!("{name}{function}(")), (path.span.after(), ")".to_owned())]
    }

    /// `wanted`, numbered if a source or a step has that name.
    pub(super) fn unused_name(&self, wanted: &str) -> String {
        let wanted: String = wanted.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect();
        let taken =
            |text: &String| self.declared(&Name { text: text.clone(), quoted: false, span: Span::default() }).is_some();
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        std::iter::once(wanted.clone()).chain(numbered).find(|name| !taken(name)).unwrap_or(wanted)
    }

    /// Adds an entry to the mapping that has one at `next`, in that mapping's style.
    fn entry_before(&self, next: Span, entry: &str) -> (Span, String) {
        let line = self.line_before(next);
        let before = self.files.text(next.file).get(..next.start as usize).unwrap_or_default();
        let in_braces = !line.trim().is_empty() || before.trim_end().ends_with(['{', ',']);
        (next.before(), if in_braces { format!("{entry}, ") } else { format!("{entry}\n{line}") })
    }

    fn indent_at(&self, span: Span) -> String {
        " ".repeat(self.line_before(span).chars().count())
    }

    fn line_before(&self, span: Span) -> &str {
        let before = self.files.text(span.file).get(..span.start as usize).unwrap_or_default();
        before.rsplit('\n').next().unwrap_or_default()
    }
}

/// Reads `step` in place of `from`, also in the fields that name that set.
pub fn read_instead(step: &str, from: &Path, shape: &Shape) -> Edits {
    let Shape::Fields(entries) = shape else { return vec![(from.span, step.to_owned())] };
    let mut pending: Vec<_> = entries.iter().map(|entry| &entry.expr).collect();
    let mut spans = vec![from.span];
    while let Some(expr) = pending.pop() {
        pending.extend(super::expression::operands(expr));
        if let ExprKind::Path(path) = &expr.kind
            && let Some((set @ [first, ..], [_, ..])) = path.names.split_at_checked(from.names.len())
            && set.iter().zip(&from.names).all(|(name, read)| name.means(&read.text))
        {
            spans.push(set.iter().fold(first.span, |span, name| span.to(name.span)));
        }
    }
    spans.into_iter().map(|span| (span, step.to_owned())).collect()
}

/// A name as an expression must spell it.
pub fn spelled(name: &str) -> String {
    let plain = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && !name.starts_with(|letter: char| letter.is_ascii_digit());
    if plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Names in backticks: "`a`, `b` and `c`".
pub fn listed(names: &[String]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    match quoted.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
        None => String::new(),
    }
}
