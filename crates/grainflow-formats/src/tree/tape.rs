//! One record as a flat list of its items, each before those inside it.

use crate::scan::Span;

#[derive(Default)]
pub struct Tape {
    pub items: Vec<Item>,
    /// Text that the record does not hold as it is to be read.
    pub aside: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Item {
    pub kind: Kind,
    /// Its key, or its element's local name. An attribute's starts with `@`.
    pub name: Span,
    /// A value's text, or an element's own.
    pub text: Span,
    /// How the record writes it.
    pub raw: Span,
    /// The index after the last item inside it.
    pub next: u32,
    /// Lines below the start of the record.
    pub line: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    /// A string that escapes half of a surrogate pair.
    BrokenString,
    Array,
    Object,
    /// An XML element that holds no other, or an attribute.
    Leaf,
    /// An XML element that holds others.
    Branch,
}

/// A tape with the text that it was made from.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub tape: &'a Tape,
    pub source: &'a str,
    /// The line on which `source` starts.
    pub line: u64,
}

impl Tape {
    pub fn clear(&mut self) {
        self.items.clear();
        self.aside.clear();
    }
}

impl<'a> Tree<'a> {
    #[inline]
    pub fn item(&self, index: usize) -> &'a Item {
        &self.tape.items[index]
    }

    #[inline]
    pub fn text(&self, span: Span) -> &'a str {
        span.of(self.source, &self.tape.aside)
    }

    #[inline]
    pub fn line_of(&self, item: &Item) -> u64 {
        self.line + u64::from(item.line)
    }

    /// The indexes of the items directly inside one.
    #[inline]
    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> + use<'a> {
        let (items, end) = (&self.tape.items, self.item(index).next as usize);
        let mut next = index + 1;
        std::iter::from_fn(move || {
            let child = next;
            (child < end).then(|| {
                next = items[child].next as usize;
                child
            })
        })
    }
}
