//! Giving the open records their values.

use grainflow_types::{Code, Failure, Misread, Reading, Type};

use super::{NodeId, Records, ValueId};

impl Records<'_> {
    /// Gives a value as a cell spells it: an empty one is NULL.
    #[inline(always)]
    pub fn cell(&mut self, value: ValueId, text: &str) -> Result<(), Failure> {
        if text.is_empty() { self.put(value, Reading::Null) } else { self.string(value, text) }
    }

    /// Like a cell, but an empty text stays one.
    #[inline(always)]
    pub fn string(&mut self, value: ValueId, text: &str) -> Result<(), Failure> {
        match self.shape.values[value].reader.read_quickly(text) {
            Some(reading) if !self.damaged && !self.is_null(value, text) => self.put(value, reading),
            _ => self.any_string(value, text),
        }
    }

    #[inline(never)]
    fn any_string(&mut self, value: ValueId, text: &str) -> Result<(), Failure> {
        if self.is_null(value, text) {
            return self.put(value, Reading::Null);
        }
        if self.damaged && text.contains('\u{fffd}') {
            return self.refuse_value(value, text, undecodable());
        }
        self.settle(value, text, self.shape.values[value].reader.read(text))
    }

    /// Gives a number in plain spelling, to which the source's marks do not apply.
    #[inline(always)]
    pub fn number(&mut self, value: ValueId, text: &str) -> Result<(), Failure> {
        // Such a number has no comma, so where the source has other marks it is read alike or not quickly.
        match self.shape.values[value].reader.read_quickly(text) {
            Some(reading) if !self.is_null(value, text) => self.put(value, reading),
            _ => self.any_number(value, text),
        }
    }

    #[inline(never)]
    fn any_number(&mut self, value: ValueId, text: &str) -> Result<(), Failure> {
        if self.is_null(value, text) {
            return self.put(value, Reading::Null);
        }
        self.settle(value, text, self.shape.values[value].reader.read_number(text))
    }

    /// Takes what came of reading `text`.
    pub fn settle(
        &mut self,
        value: ValueId,
        text: &str,
        outcome: Result<Reading<'_>, Box<Misread>>,
    ) -> Result<(), Failure> {
        match outcome {
            Ok(reading) => self.put(value, reading),
            Err(misread) => self.refuse_value(value, text, misread),
        }
    }

    /// Gives a value that is known to fit its type.
    #[inline(always)]
    pub fn put(&mut self, id: ValueId, reading: Reading<'_>) -> Result<(), Failure> {
        let value = &self.shape.values[id];
        match (reading, value.cell) {
            (Reading::Null, _) if value.scalar.not_null => return self.refuse_null(id),
            (_, Some((table, column))) => self.tables[table].set(column, reading),
            (_, None) => {}
        }
        Ok(())
    }

    /// For formats in which a value can be missing or come twice: notes that it was found, and refuses a second.
    #[inline]
    pub fn found(&mut self, value: ValueId) -> Result<(), Failure> {
        let serial = self.latest[self.shape.values[value].node].serial;
        if std::mem::replace(&mut self.given[value], serial) == serial { self.refuse_twice(value) } else { Ok(()) }
    }

    /// Refuses the `not null` values of a record that were not [`found`](Records::found).
    #[inline]
    pub fn close(&mut self, node: NodeId) -> Result<(), Failure> {
        for &value in &self.shape.nodes[node].not_null {
            if self.given[value] != self.latest[node].serial {
                self.refuse_null(value)?;
            }
        }
        Ok(())
    }

    /// Whether `nulls` lists this text.
    #[inline(always)]
    pub fn is_null(&self, value: ValueId, text: &str) -> bool {
        if self.nulls.is_empty() {
            return false;
        }
        let bare = if self.shape.values[value].scalar.ty == Type::Text { text } else { text.trim() };
        self.nulls.iter().any(|null| null == text || null == bare)
    }

    #[cold]
    #[allow(clippy::boxed_local, reason = "the box keeps the result of every good reading small")]
    pub fn refuse_value(&mut self, value: ValueId, text: &str, misread: Box<Misread>) -> Result<(), Failure> {
        let Misread { reason, help } = *misread;
        let message = format!("field `{}`: `{}` {reason}", self.shape.values[value].name, excerpt(text));
        self.refuse(Failure { help, ..Failure::new(Code::BadValue, message) })
    }

    #[cold]
    fn refuse_null(&mut self, value: ValueId) -> Result<(), Failure> {
        let message = format!("field `{}` is declared `not null`, but has no value", self.shape.values[value].name);
        self.refuse(Failure::new(Code::BadValue, message).help("fill it in, or remove `not null`"))
    }

    #[cold]
    fn refuse_twice(&mut self, value: ValueId) -> Result<(), Failure> {
        let value = &self.shape.values[value];
        let message = format!("field `{}` finds more than one value at `{}`", value.name, value.field.place());
        self.refuse(Failure::new(Code::BadShape, message).help("declare it `many`, or a `one` with `match`"))
    }
}

/// What is wrong with a text in which U+FFFD stands for bytes.
pub fn undecodable() -> Box<Misread> {
    Misread::new(
        "holds bytes that the file's encoding lacks",
        "name the encoding on the source, such as `encoding: windows-1252`; the default is UTF-8",
    )
}

/// The start of a user's text, safe to show on one line of a terminal.
pub fn excerpt(text: &str) -> String {
    let mut shown = String::new();
    let mut rest = text.chars();
    for character in rest.by_ref().take(120) {
        if character.is_control() { shown.extend(character.escape_debug()) } else { shown.push(character) }
    }
    if rest.next().is_some() { shown + "…" } else { shown }
}
