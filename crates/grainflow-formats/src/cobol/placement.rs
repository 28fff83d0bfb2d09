//! Where the items of one record lie, given the counts that it holds.

use std::rc::Rc;

use super::charset::Charset;
use super::copybook::{Copybook, Counter, Item, ItemId, Picture};
use super::number;

/// Why a place cannot be known. It matters only if the flow uses something that lies there.
pub type Unplaced = Rc<str>;

/// One entry of an item.
pub struct Entry {
    start: usize,
    /// One for each child. Empty if the item does not vary.
    children: Vec<Result<Table, Unplaced>>,
}

/// All the entries of an item: one, unless it has OCCURS.
struct Table {
    start: usize,
    count: usize,
    /// Empty if the item does not vary.
    entries: Vec<Entry>,
}

/// A view of an entry.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub start: usize,
    children: &'a [Result<Table, Unplaced>],
}

/// Places a record's items, and says where it ends.
pub fn place(copybook: &Copybook, charset: &Charset, bytes: &[u8]) -> (Entry, Result<usize, Unplaced>) {
    Placer { copybook, charset, bytes, counts_at: vec![None; copybook.counters] }.entry(copybook.record, 0)
}

impl Entry {
    pub fn spot(&self) -> Spot<'_> {
        Spot { start: self.start, children: &self.children }
    }
}

impl<'a> Spot<'a> {
    /// The entries of `item`, which is this group's child number `position`.
    pub fn entries(self, item: &Item, position: usize) -> Result<impl Iterator<Item = Spot<'a>> + use<'a>, Unplaced> {
        let (start, count, entries) = match self.children.get(position) {
            Some(Ok(table)) => (table.start, table.count, table.entries.as_slice()),
            Some(Err(why)) => return Err(why.clone()),
            None => (self.start + item.offset, item.occurs.unwrap_or(1), &[][..]),
        };
        let size = item.size;
        Ok((0..count).map(move |n| entries.get(n).map_or(Spot { start: start + n * size, children: &[] }, Entry::spot)))
    }
}

struct Placer<'a> {
    copybook: &'a Copybook,
    charset: &'a Charset,
    bytes: &'a [u8],
    /// Where each count was last passed.
    counts_at: Vec<Option<usize>>,
}

impl Placer<'_> {
    fn entry(&mut self, id: ItemId, start: usize) -> (Entry, Result<usize, Unplaced>) {
        let copybook = self.copybook;
        let mut entry = Entry { start, children: Vec::new() };
        if !copybook.items[id].varies {
            return (entry, Ok(start + copybook.items[id].size));
        }
        let mut next: Result<usize, Unplaced> = Ok(start);
        for area in copybook.areas(id) {
            let start = next.clone();
            for &child in area {
                let placed = start.clone().and_then(|start| self.table(child, start));
                next = placed.as_ref().map_err(Rc::clone).and_then(|(_, end)| end.clone());
                entry.children.push(placed.map(|(table, _)| table));
            }
            if let [first, _, ..] = area {
                next = start.and_then(|start| match copybook.fixed_size(area) {
                    Some(size) => Ok(start + size),
                    None => Err(format!(
                        "where `{}` ends is not known: REDEFINES with OCCURS DEPENDING ON is supported only at the \
                         end of a record that has a length",
                        copybook.name(*first)
                    )
                    .into()),
                });
            }
        }
        (entry, next)
    }

    fn table(&mut self, id: ItemId, start: usize) -> Result<(Table, Result<usize, Unplaced>), Unplaced> {
        let item = &self.copybook.items[id];
        for (slot, offset) in &item.counts_inside {
            self.counts_at[*slot] = Some(start + offset);
        }
        let most = item.occurs.unwrap_or(1);
        let count = item.counter.map_or(Ok(most), |counter| self.count(counter, most))?;
        let mut table = Table { start, count, entries: Vec::new() };
        if !item.varies {
            return Ok((table, Ok(start + count * item.size)));
        }
        let mut end = Ok(start);
        for _ in 0..count {
            let (entry, next) = self.entry(id, end?);
            table.entries.push(entry);
            end = next;
        }
        Ok((table, end))
    }

    fn count(&self, counter: Counter, most: usize) -> Result<usize, Unplaced> {
        let item = &self.copybook.items[counter.item];
        let fault = |what: String| Rc::from(format!("the count `{}` {what}", self.copybook.name(counter.item)));
        let bytes = self.counts_at[counter.slot].and_then(|start| self.bytes.get(start..start + item.size));
        let (Some(bytes), Some(Picture::Number(picture))) = (bytes, item.picture) else {
            return Err(fault(PAST_THE_END.to_owned()));
        };
        match number::decode(picture, bytes, self.charset) {
            Ok(None) => Ok(0),
            Ok(Some(count)) => (usize::try_from(count.units).ok().filter(|units| *units <= most && count.scale == 0))
                .ok_or_else(|| fault(format!("is {count}, but its table has room for 0 to {most} entries"))),
            Err(number::Invalid) => Err(fault(format!("is not a number: `{}`", self.charset.show(bytes)))),
        }
    }
}

pub const PAST_THE_END: &str = "lies past the end of the record";
