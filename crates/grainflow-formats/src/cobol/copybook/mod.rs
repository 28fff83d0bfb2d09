//! A copybook: the tree of a record's items, with their sizes.

mod entry;
mod names;
mod picture;
mod words;

use std::collections::HashMap;

use grainflow_types::{Code, Failure};

use entry::Entry;
use picture::Usage;
pub use picture::{Number, Picture, Sign, Storage};

pub const MAX_RECORD_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 100_000;

/// An index into [`Copybook::items`].
pub type ItemId = usize;

pub struct Copybook {
    /// In the order of the text, after a group that holds them all.
    pub items: Vec<Item>,
    /// The group whose members are the record's fields.
    pub record: ItemId,
    /// How many tables have a DEPENDING ON.
    pub counters: usize,
    /// Each group's members, by name.
    named: HashMap<(ItemId, String), ItemId>,
}

#[derive(Default)]
pub struct Item {
    /// As a flow spells it. Absent for FILLER.
    pub name: Option<String>,
    pub parent: ItemId,
    pub children: Vec<ItemId>,
    /// Absent for a group.
    pub picture: Option<Picture>,
    /// It starts where the sibling before it does.
    pub redefines: bool,
    /// The greatest number of entries, if it is a table.
    pub occurs: Option<usize>,
    pub counter: Option<Counter>,
    /// From its parent's start, when every table is full.
    pub offset: usize,
    /// Of one entry, when every table in it is full.
    pub size: usize,
    /// A table inside it has a count, so its members' places differ between records.
    pub varies: bool,
    /// The counts that lie in it, if it is a member of fixed shape in a group that varies: each one's slot and offset.
    pub counts_inside: Vec<(usize, usize)>,
    line: usize,
}

/// The field that says how many entries a table has.
#[derive(Clone, Copy)]
pub struct Counter {
    pub item: ItemId,
    /// A number below [`Copybook::counters`].
    pub slot: usize,
}

impl Copybook {
    pub fn parse(text: &str) -> Result<Copybook, Failure> {
        let mut copybook = Copybook { items: vec![Item::default()], record: 0, counters: 0, named: HashMap::new() };
        let mut entries = vec![Entry::default()];
        for sentence in words::sentences(text) {
            let Some(entry) = entry::parse(&sentence.words).map_err(|why| refusal(sentence.line, why))? else {
                continue;
            };
            if entries.len() > MAX_ITEMS {
                return Err(Failure::new(Code::TooLarge, format!("the copybook has more than {MAX_ITEMS} entries")));
            }
            copybook.attach(entry, sentence.line, &mut entries).map_err(|why| refusal(sentence.line, why))?;
        }
        if entries.len() == 1 {
            return Err(Failure::new(Code::Syntax, "the copybook has no entries"));
        }
        copybook.measure(0, &entries)?;
        copybook.find_counters(&entries)?;
        if let [only] = copybook.items[0].children[..]
            && entries[only].level == 1
            && copybook.items[only].picture.is_none()
            && copybook.items[only].occurs.is_none()
        {
            copybook.record = only;
        }
        copybook.name_members(copybook.record, &entries);
        Ok(copybook)
    }

    /// The bytes of a record whose tables are full.
    pub fn size(&self) -> usize {
        self.items[self.record].size
    }

    /// The item, then each group around it.
    pub fn lineage(&self, id: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(id), |id| (*id != 0).then(|| self.items[*id].parent))
    }

    /// The runs of a group's members that share their bytes through REDEFINES.
    pub fn areas(&self, group: ItemId) -> impl Iterator<Item = &[ItemId]> {
        self.items[group].children.chunk_by(|_, next| self.items[*next].redefines)
    }

    /// The size of an area, if no count can change it.
    pub fn fixed_size(&self, area: &[ItemId]) -> Option<usize> {
        let items = area.iter().map(|id| &self.items[*id]);
        let greatest = items.clone().map(Item::greatest_size).max()?;
        items.filter(|item| item.is_fixed()).map(Item::greatest_size).find(|size| *size == greatest)
    }

    fn attach(&mut self, mut entry: Entry, line: usize, entries: &mut Vec<Entry>) -> Result<(), String> {
        let parent = self.lineage(entries.len() - 1).find(|id| entries[*id].level < entry.level).unwrap_or(0);
        if entries[parent].picture.is_some() {
            return Err(format!("level {:02} stands under an entry that has a PIC", entry.level));
        }
        let siblings = &self.items[parent].children;
        if let Some(wanted) = &entry.redefines {
            let start = siblings.iter().rposition(|id| !self.items[*id].redefines).unwrap_or(0);
            let is_named = |id: &ItemId| entries[*id].name.as_deref().unwrap_or("FILLER") == wanted;
            // A copybook's first entry may redefine one in the program that copies it.
            if entry.level > 1 && entries.len() > 1 && !siblings[start..].iter().any(is_named) {
                return Err(format!("REDEFINES {wanted} must come right after {wanted}, at the same level"));
            }
        }
        // The records of one file share their bytes without saying so.
        let redefines = !siblings.is_empty() && (entry.redefines.is_some() || entry.level == 1);
        entry.usage = entry.usage.or(entries[parent].usage);
        entry.sign = entry.sign.or(entries[parent].sign);
        let mut item = Item { parent, redefines, occurs: entry.occurs, line, ..Item::default() };
        if let Some(text) = &entry.picture {
            let usage = entry.usage.unwrap_or(Usage::Display);
            let (picture, size) = Picture::parse(text, usage, entry.sign.unwrap_or_default(), entry.blank_when_zero)?;
            (item.picture, item.size) = (Some(picture), size);
        }
        self.items[parent].children.push(entries.len());
        self.items.push(item);
        entries.push(entry);
        Ok(())
    }

    fn measure(&mut self, id: ItemId, entries: &[Entry]) -> Result<(), Failure> {
        let children = self.items[id].children.clone();
        if children.is_empty() && self.items[id].picture.is_none() {
            let name = entries[id].name.as_deref().unwrap_or("FILLER");
            return Err(refusal(self.items[id].line, format!("{name} has neither a PIC nor entries under it")));
        }
        let mut start = 0;
        for child in children {
            self.measure(child, entries)?;
            if !self.items[child].redefines {
                start = self.items[id].size;
            }
            self.items[child].offset = start;
            let end = start.saturating_add(self.items[child].greatest_size());
            if end > MAX_RECORD_BYTES {
                let why = format!("the record is longer than {} MB", MAX_RECORD_BYTES >> 20);
                return Err(Failure { code: Code::TooLarge, ..refusal(self.items[child].line, why) });
            }
            let varies = self.items[child].varies || !entries[child].depending_on.is_empty();
            self.items[id].size = self.items[id].size.max(end);
            self.items[id].varies |= varies;
        }
        Ok(())
    }

    fn find_counters(&mut self, entries: &[Entry]) -> Result<(), Failure> {
        let mut by_name = HashMap::<&str, Vec<ItemId>>::new();
        for (id, entry) in entries.iter().enumerate() {
            if let Some(name) = entry.depending_on.first() {
                let candidates = by_name.get(name.as_str()).map_or(&[][..], Vec::as_slice);
                let item = (self.counter_of(id, candidates, entries))
                    .map_err(|why| refusal(self.items[id].line, format!("DEPENDING ON {name}: {why}")))?;
                self.add_counter(id, item);
            }
            if let Some(name) = &entry.name {
                by_name.entry(name).or_default().push(id);
            }
        }
        Ok(())
    }

    /// The nearest of the earlier items that have the count's name.
    fn counter_of(&self, table: ItemId, candidates: &[ItemId], entries: &[Entry]) -> Result<ItemId, &'static str> {
        let around: Vec<_> = self.lineage(table).collect();
        let is_qualified = |id: &ItemId| {
            let mut groups = self.lineage(*id).map(|group| entries[group].name.as_ref());
            entries[table].depending_on.iter().all(|name| groups.any(|group| group == Some(name)))
        };
        let shared = |id: ItemId| self.lineage(id).find(|group| around.contains(group));
        // Items are in the order of the text, so the last one shares the innermost group with the table.
        let mut nearest = candidates.iter().rev().copied().filter(is_qualified);
        let found = nearest.next().ok_or("no field before the table has this name")?;
        if nearest.next().is_some_and(|other| shared(other) == shared(found)) {
            return Err("several fields have this name; say which with OF");
        }
        if self.lineage(found).any(|id| self.items[id].occurs.is_some() && !around.contains(&id)) {
            return Err("the count lies in another table");
        }
        match self.items[found].picture {
            Some(Picture::Number(Number { scale: 0, .. })) => Ok(found),
            _ => Err("the count is not a whole number"),
        }
    }

    fn add_counter(&mut self, table: ItemId, item: ItemId) {
        let slot = self.counters;
        self.counters += 1;
        self.items[table].counter = Some(Counter { item, slot });
        let (mut holder, mut offset) = (item, 0);
        while !self.items[self.items[holder].parent].varies {
            offset += self.items[holder].offset;
            holder = self.items[holder].parent;
        }
        self.items[holder].counts_inside.push((slot, offset));
    }
}

impl Item {
    /// It has the same size and shape in every record.
    pub fn is_fixed(&self) -> bool {
        !self.varies && self.counter.is_none()
    }

    fn greatest_size(&self) -> usize {
        self.size.saturating_mul(self.occurs.unwrap_or(1))
    }
}

fn refusal(line: usize, why: String) -> Failure {
    let is_unsupported = why.ends_with("is not supported");
    let failure = Failure::new(Code::Syntax, format!("line {line} of the copybook: {why}"));
    if is_unsupported {
        failure.help("if the flow can do without the entry, remove it, or make it a FILLER PIC X(n) of the same size")
    } else {
        failure
    }
}
