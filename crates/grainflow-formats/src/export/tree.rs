//! Turns a stream of rows back into a tree. A format gives only the text between the values.

use std::io::Write;

use grainflow_types::{ExportField, ExportKind, Type, Value};

use super::{Column, Fault, Output, Writer, unsuited};

/// Writes one value.
pub type WriteValue = fn(&Column, &Value, &mut Output) -> Result<(), Fault>;

/// The text before, between and after some parts.
pub type Marks = [String; 3];

/// How a format writes each part of a record, given its name.
pub trait Syntax {
    /// Around the value or the single instance of a field.
    fn field(&self, name: &str) -> Marks;

    /// Around and between the fields of a record or a single instance.
    fn record(&self) -> Marks;

    /// Around and between the items of a collection, and around each item.
    fn collection(&self, name: &str) -> (Marks, Marks);
}

pub struct TreeWriter {
    /// That of the document, then that of each node in turn.
    templates: Vec<Template>,
    open: Vec<Frame>,
    write_value: WriteValue,
}

#[derive(Default)]
struct Template {
    parent: usize,
    between: String,
    pieces: Vec<Piece>,
    values: usize,
}

enum Piece {
    Text(String),
    Value(usize, Column),
    /// The records of this template.
    Records(usize),
}

/// A record that waits at one of its collections.
#[derive(Default)]
struct Frame {
    template: usize,
    piece: usize,
    values: Vec<Value>,
    /// The collection has a record already.
    begun: bool,
}

impl TreeWriter {
    /// `all` goes around and between the top records, and `each` around one.
    pub fn new(syntax: &dyn Syntax, fields: &[ExportField], all: Marks, each: Marks, write_value: WriteValue) -> Self {
        let mut writer = TreeWriter { templates: vec![Template::default()], open: vec![Frame::default()], write_value };
        writer.add_collection(0, (all, each), |writer, template| writer.add_record(template, syntax, fields));
        writer
    }

    fn add_collection(&mut self, parent: usize, (all, each): (Marks, Marks), add_item: impl FnOnce(&mut Self, usize)) {
        let ([before, between, after], [open, _, close], template) = (all, each, self.templates.len());
        self.templates.push(Template { parent, between, pieces: vec![Piece::Text(open)], values: 0 });
        self.add_text(parent, &before);
        self.templates[parent].pieces.push(Piece::Records(template));
        self.add_text(parent, &after);
        add_item(self, template);
        self.add_text(template, &close);
    }

    fn add_record(&mut self, template: usize, syntax: &dyn Syntax, fields: &[ExportField]) {
        let [open, between, close] = syntax.record();
        self.add_text(template, &open);
        for (index, ExportField { name, kind }) in fields.iter().enumerate() {
            self.add_text(template, if index > 0 { &between } else { "" });
            let [before, _, after] = syntax.field(name);
            let single = matches!(kind, ExportKind::Value(_) | ExportKind::One(_));
            self.add_text(template, if single { &before } else { "" });
            match kind {
                ExportKind::Value(ty) => self.add_value(template, name, *ty),
                ExportKind::One(fields) => self.add_record(template, syntax, fields),
                ExportKind::Many(fields) => {
                    self.add_collection(template, syntax.collection(name), |writer, item| {
                        writer.add_record(item, syntax, fields)
                    });
                }
                ExportKind::List(ty) => {
                    self.add_collection(template, syntax.collection(name), |writer, item| {
                        writer.add_value(item, name, *ty)
                    });
                }
            }
            self.add_text(template, if single { &after } else { "" });
        }
        self.add_text(template, &close);
    }

    fn add_value(&mut self, template: usize, name: &str, ty: Type) {
        let template = &mut self.templates[template];
        template.pieces.push(Piece::Value(template.values, Column { name: name.into(), ty }));
        template.values += 1;
    }

    fn add_text(&mut self, template: usize, text: &str) {
        match self.templates[template].pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.templates[template].pieces.push(Piece::Text(text.into())),
        }
    }

    /// Writes a template from `from` on. Stops at the first collection that `stops` takes, and returns its place.
    fn write(
        &self,
        (template, from): (usize, usize),
        values: &[Value],
        stops: impl Fn(usize) -> bool,
        out: &mut Output,
    ) -> Result<Option<usize>, Fault> {
        for (place, piece) in self.templates[template].pieces.iter().enumerate().skip(from) {
            match piece {
                Piece::Text(text) => out.write_all(text.as_bytes())?,
                Piece::Value(index, column) => {
                    (self.write_value)(column, values.get(*index).ok_or_else(out_of_order)?, out)?
                }
                Piece::Records(inner) if stops(*inner) => return Ok(Some(place)),
                Piece::Records(_) => {}
            }
        }
        Ok(None)
    }
}

impl Writer for TreeWriter {
    fn row(&mut self, node: usize, values: &[Value], out: &mut Output) -> Result<(), Fault> {
        let template = node + 1;
        let parent = self.templates.get(template).ok_or_else(out_of_order)?.parent;
        while let Some(frame) = self.open.pop_if(|frame| frame.template != parent) {
            self.write((frame.template, frame.piece), &frame.values, |_| false, out)?;
        }
        let frame = self.open.pop().ok_or_else(out_of_order)?;
        let piece = self
            .write((parent, frame.piece), &frame.values, |inner| inner == template, out)?
            .ok_or_else(out_of_order)?;
        if frame.begun && piece == frame.piece {
            out.write_all(self.templates[template].between.as_bytes())?;
        }
        self.open.push(Frame { piece, begun: true, ..frame });
        if let Some(piece) = self.write((template, 0), values, |_| true, out)? {
            self.open.push(Frame { template, piece, values: values.to_vec(), begun: false });
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<(), Fault> {
        while let Some(frame) = self.open.pop() {
            self.write((frame.template, frame.piece), &frame.values, |_| false, out)?;
        }
        Ok(())
    }
}

fn out_of_order() -> Fault {
    unsuited("the rows do not follow the target's tree".into())
}
