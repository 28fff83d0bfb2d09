//! A diagnostic as people read it, and as JSON.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};
use serde_json::{Value, json};

use super::{Diagnostic, Files, Help, Severity, Span, mask_url};

impl Diagnostic {
    /// Draws the diagnostic as rustc would, with no line end after it.
    pub fn render(&self, files: &Files, colour: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(mask_url(&self.message)).id(self.code.name()));
        for file in files_of(&self.labels) {
            let excerpt = Excerpt::of(files, file, &self.labels);
            let labels = self.labels.iter().enumerate().filter(|(_, (span, _))| span.file == file);
            group = group.element(excerpt.snippet().annotations(labels.map(|(place, (span, text))| {
                let kind = if place == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(excerpt.range(*span)).label((!text.is_empty()).then(|| mask_url(text)))
            })));
        }
        let mut groups = Vec::new();
        for help in &self.helps {
            if help.edits.is_empty() || help.shows_secret(files) {
                group = group.element(Level::HELP.message(printable(&help.message)));
            } else {
                groups.push(std::mem::replace(&mut group, help.patches(files)));
            }
        }
        groups.push(group.elements(self.notes.iter().map(|note| Level::NOTE.message(printable(note)))));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }

    /// The diagnostic for a program. `file`, `line` and `column` are those of its first label.
    pub fn to_json(&self, files: &Files) -> Value {
        let places = |places: &[(Span, String)], key: &str| -> Vec<Value> {
            places.iter().map(|(span, text)| place_json(files, *span, key, text)).collect()
        };
        let helps = self.helps.iter().map(|help| {
            let edits = if help.shows_secret(files) { Vec::new() } else { places(&help.edits, "replacement") };
            json!({ "message": mask_url(&help.message), "edits": edits })
        });
        let place = self.labels.first().map(|(span, _)| files.locate(*span));
        json!({
            "severity": if self.severity == Severity::Error { "error" } else { "warning" },
            "code": self.code.name(),
            "message": mask_url(&self.message),
            "file": place.map(|place| place.0),
            "line": place.map(|place| place.1),
            "column": place.map(|place| place.2),
            "labels": places(&self.labels, "message"),
            "helps": helps.collect::<Vec<_>>(),
            "notes": self.notes.iter().map(|note| mask_url(note)).collect::<Vec<_>>(),
        })
    }
}

impl Help {
    fn patches<'a>(&'a self, files: &'a Files) -> Group<'a> {
        let mut group = Group::with_title(Level::HELP.secondary_title(printable(&self.message)));
        for file in files_of(&self.edits) {
            let excerpt = Excerpt::of(files, file, &self.edits);
            let edits = self.edits.iter().filter(|(span, _)| span.file == file);
            group = group
                .element(excerpt.snippet().patches(edits.map(|(span, text)| Patch::new(excerpt.range(*span), text))));
        }
        group
    }

    /// An edit that rewrites a password would spell it out.
    fn shows_secret(&self, files: &Files) -> bool {
        let masked = |span: &Span| files.masked(span.file).get(span.start as usize..span.end as usize).unwrap_or("");
        self.edits.iter().any(|(span, _)| masked(span) != files.slice(*span))
    }
}

/// The lines of one file that some spans touch. Drawing takes time in the length of its text.
struct Excerpt<'a> {
    name: &'a str,
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> Excerpt<'a> {
    fn of(files: &'a Files, file: u32, places: &[(Span, String)]) -> Self {
        let spans = places.iter().map(|(span, _)| *span).filter(|span| span.file == file);
        let (first, last) = (spans.clone().min(), spans.max_by_key(|span| span.end));
        let (lines, line) = files.lines_around(first.unwrap_or_default(), last.unwrap_or_default());
        Excerpt { name: files.name(file), offset: lines.start, text: files.masked(file).get(lines).unwrap_or(""), line }
    }

    fn snippet<T: Clone>(&self) -> Snippet<'a, T> {
        Snippet::source(self.text).path(self.name).line_start(self.line)
    }

    fn range(&self, span: Span) -> Range<usize> {
        let inside = |at: u32| self.text.floor_char_boundary((at as usize).saturating_sub(self.offset));
        inside(span.start)..inside(span.end.max(span.start))
    }
}

fn files_of(places: &[(Span, String)]) -> Vec<u32> {
    let mut files = Vec::new();
    for (span, _) in places {
        if !files.contains(&span.file) {
            files.push(span.file);
        }
    }
    files
}

/// Helps and notes quote the flow, and the renderer would pass a terminal's escapes in them through.
fn printable(text: &str) -> String {
    mask_url(text).replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

fn place_json(files: &Files, span: Span, key: &str, text: &str) -> Value {
    let ((file, line, column), (_, end_line, end_column)) = (files.locate(span), files.locate(span.after()));
    json!({
        "file": file, "line": line, "column": column, "end_line": end_line, "end_column": end_column,
        "start": span.start, "end": span.end, key: mask_url(text),
    })
}

#[cfg(test)]
mod tests {
    use grainflow_types::Code;

    use super::*;

    fn example() -> (Diagnostic, Files) {
        let mut files = Files::default();
        files.add("a.flow.yaml".into(), "url: ftp://é:hunter2@h\nkey: [a, b]\non: [a]\n".into());
        let span = |start, end| Span { file: 0, start, end };
        let diagnostic = Diagnostic::error(Code::IncompleteJoin, "this join can multiply")
            .label(span(40, 43), "`b` is missing")
            .label(span(5, 8), "read here")
            .fix("join on the whole key", vec![(span(42, 42), ", b".into())])
            .note("or say `expect`");
        (diagnostic, files)
    }

    #[test]
    fn draws_labels_patches_and_notes() {
        let (diagnostic, files) = example();
        let expected = "\
error[incomplete-join]: this join can multiply
 --> a.flow.yaml:3:5
  |
1 | url: ftp://é:*******@h
  |      --- read here
2 | key: [a, b]
3 | on: [a]
  |     ^^^ `b` is missing
  |
help: join on the whole key
  |
3 | on: [a, b]
  |       +++
  = note: or say `expect`";
        assert_eq!(diagnostic.render(&files, false), expected);
    }

    #[test]
    fn json_has_the_place_and_the_edits() {
        let (diagnostic, files) = example();
        let json = diagnostic.to_json(&files);
        assert_eq!([&json["file"], &json["line"], &json["column"]], [&json!("a.flow.yaml"), &json!(3), &json!(5)]);
        assert_eq!(json["helps"][0]["edits"][0]["replacement"], ", b");
    }
}
