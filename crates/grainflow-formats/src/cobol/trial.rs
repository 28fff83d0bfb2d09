//! Which of a copybook's items can be read in a record, for working out a flow.

use super::charset::Charset;
use super::copybook::{Copybook, ItemId, Picture, Storage};
use super::number;
use super::placement::{self, Spot};

/// What came of reading every item in some records.
#[derive(Clone)]
pub struct Trial {
    pub records: u64,
    /// For each item: in how many records it, or something in it outside any REDEFINES, cannot be read.
    pub faults: Vec<u64>,
    /// For each item: the bytes in it that had to be digits, and were.
    pub digits: Vec<u64>,
    /// For each item: how many records end where it does.
    pub endings: Vec<u64>,
}

impl Trial {
    pub fn new(copybook: &Copybook) -> Trial {
        let zeros = vec![0; copybook.items.len()];
        Trial { records: 0, faults: zeros.clone(), digits: zeros.clone(), endings: zeros }
    }

    pub fn add(&mut self, copybook: &Copybook, charset: &Charset, bytes: &[u8]) {
        self.records += 1;
        let (placed, _) = placement::place(copybook, charset, bytes);
        let mut reading = Reading { copybook, charset, bytes, trial: self, text: String::new() };
        let is_sound = reading.entry(copybook.record, placed.spot()).is_some();
        self.faults[copybook.record] += u64::from(!is_sound);
    }
}

struct Reading<'a> {
    copybook: &'a Copybook,
    charset: &'a Charset,
    bytes: &'a [u8],
    trial: &'a mut Trial,
    text: String,
}

impl Reading<'_> {
    /// The digits in one entry of an item, if it can be read.
    fn entry(&mut self, id: ItemId, spot: Spot) -> Option<u64> {
        let (copybook, item) = (self.copybook, &self.copybook.items[id]);
        self.trial.endings[id] += u64::from(spot.start + item.size == self.bytes.len());
        if let Some(picture) = item.picture {
            return if item.name.is_some() { self.value(picture, spot.start, item.size) } else { Some(0) };
        }
        let mut digits = Some(0);
        let children = copybook.areas(id).flat_map(|area| area.iter().map(|child| (*child, area.len() > 1)));
        for (position, (child, is_alternative)) in children.enumerate() {
            let entries = spot.entries(&copybook.items[child], position).ok();
            let read: Option<u64> = entries.and_then(|entries| entries.map(|entry| self.entry(child, entry)).sum());
            self.trial.faults[child] += u64::from(read.is_none());
            self.trial.digits[child] += read.unwrap_or(0);
            if !is_alternative {
                digits = digits.zip(read).map(|(before, more)| before + more);
            }
        }
        digits
    }

    fn value(&mut self, picture: Picture, start: usize, size: usize) -> Option<u64> {
        let bytes = self.bytes.get(start..start + size)?;
        let Picture::Number(picture) = picture else {
            self.text.clear();
            let is_text = self.charset.decode(self.charset.trim(bytes), &mut self.text);
            return (is_text && !self.text.contains('\0')).then_some(0);
        };
        let Some(number) = number::decode(picture, bytes, self.charset).ok()? else { return Some(0) };
        let fits = picture.scale <= 0 || number.units.unsigned_abs() < 10_u128.pow(picture.digits.into());
        // Any bytes are a binary number, so that proves nothing.
        fits.then_some(if matches!(picture.storage, Storage::Binary | Storage::Native) { 0 } else { size as u64 })
    }
}
