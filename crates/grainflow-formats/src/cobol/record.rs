//! Decodes the values that a flow uses in one record.

use std::fmt::Write;

use grainflow_types::{Code, Decimal, Failure, Misread, Reading, Type};
use regex::Regex;

use super::charset::Charset;
use super::copybook::{Copybook, ItemId, Number, Picture, Storage};
use super::number;
use super::placement::{PAST_THE_END, Spot, Unplaced};
use super::routes::{Route, Routes};
use crate::records::{NodeId, Records, ValueId};

pub struct Record<'a> {
    copybook: &'a Copybook,
    charset: &'a Charset,
    bytes: &'a [u8],
    top: Spot<'a>,
    /// The entries that are being read, outermost first.
    open: Vec<(ItemId, Spot<'a>)>,
    /// The value in hand.
    text: &'a mut String,
}

impl<'a> Record<'a> {
    pub fn new(
        copybook: &'a Copybook,
        charset: &'a Charset,
        bytes: &'a [u8],
        top: Spot<'a>,
        text: &'a mut String,
    ) -> Self {
        Record { copybook, charset, bytes, top, open: Vec::new(), text }
    }

    /// Searches a field, or the whole record. What cannot be read does not match.
    pub fn matches(&mut self, route: Option<&Route>, regex: &Regex) -> bool {
        self.text.clear();
        let Some(route) = route else {
            self.charset.decode(self.bytes, self.text);
            return regex.is_match(self.text);
        };
        let Ok(bytes) = self.field(route) else { return false };
        let Some(Picture::Number(picture)) = self.copybook.items[route.item].picture else {
            self.charset.decode(self.charset.trim(bytes), self.text);
            return regex.is_match(self.text);
        };
        match number::decode(picture, bytes, self.charset) {
            Ok(Some(number)) => {
                // `^1$` means 1 however it is padded, but `^1` must not take 01 along with 10.
                let is_whole = regex.as_str().starts_with('^') && regex.as_str().ends_with('$');
                spell(number, picture, Type::Text, self.text);
                regex.is_match(self.text) || is_whole && regex.is_match(&number.to_string())
            }
            Ok(None) => regex.is_match(""),
            // A header often has letters where other records have digits.
            Err(number::Invalid) => {
                self.charset.decode(self.charset.trim(bytes), self.text);
                matches!(picture.storage, Storage::Zoned(_)) && regex.is_match(self.text)
            }
        }
    }

    /// Gives the open record of `node` its values, and the nodes inside it their records.
    pub fn give(&mut self, routes: &Routes, node: NodeId, records: &mut Records) -> Result<(), Failure> {
        for (value, route) in &routes.nodes[node].values {
            match route {
                Some(route) => self.give_value(*value, route, records)?,
                None => records.put(*value, Reading::Null)?,
            }
        }
        for (part, route) in &routes.nodes[node].parts {
            let (start, steps) = route.as_ref().map_or((self.top, &[][..]), |route| (self.start(route), &route.steps));
            self.give_entries(routes, *part, start, steps, records)?;
        }
        Ok(())
    }

    /// Opens a record of `node` for each entry that the steps lead to.
    fn give_entries(
        &mut self,
        routes: &Routes,
        node: NodeId,
        spot: Spot<'a>,
        steps: &[(ItemId, usize)],
        records: &mut Records,
    ) -> Result<(), Failure> {
        let Some((&(item, position), steps)) = steps.split_first() else {
            records.open(node, records.line)?;
            return self.give(routes, node, records);
        };
        match spot.entries(&self.copybook.items[item], position) {
            Ok(mut entries) => entries.try_for_each(|entry| {
                self.open.push((item, entry));
                let given = self.give_entries(routes, node, entry, steps, records);
                self.open.pop();
                given
            }),
            Err(why) => records.refuse(unplaced(&records.shape.nodes[node].name, &why)),
        }
    }

    fn give_value(&mut self, value: ValueId, route: &Route, records: &mut Records) -> Result<(), Failure> {
        let declared = &records.shape.values[value];
        let bytes = match self.field(route) {
            Ok(bytes) => bytes,
            Err(why) => return records.refuse(unplaced(&declared.name, &why)),
        };
        self.text.clear();
        let (reason, help) = match self.copybook.items[route.item].picture {
            Some(Picture::Number(picture)) => match number::decode(picture, bytes, self.charset) {
                Ok(None) => return records.put(value, Reading::Null),
                Ok(Some(number)) => {
                    spell(number, picture, declared.scalar.ty, self.text);
                    return records.number(value, self.text);
                }
                Err(number::Invalid) if picture.storage == Storage::Packed => {
                    self.text.extend(bytes.iter().map(|byte| format!("{byte:02X}")));
                    ("(in hexadecimal) is not a packed number of its picture", WRONG_LAYOUT)
                }
                Err(number::Invalid) => {
                    self.text.push_str(&self.charset.show(bytes));
                    ("is not a number of its picture", WRONG_LAYOUT)
                }
            },
            _ if !self.charset.decode(self.charset.trim(bytes), self.text) => {
                ("holds bytes that the file's encoding lacks", "check the source's `encoding`")
            }
            _ if self.text.contains('\0') => ("has low-values between its characters", WRONG_LAYOUT),
            _ => return records.cell(value, self.text),
        };
        match records.is_null(value, self.text) {
            true => records.put(value, Reading::Null),
            false => records.refuse_value(value, self.text, Misread::new(reason, help)),
        }
    }

    fn start(&self, route: &Route) -> Spot<'a> {
        self.open.iter().rev().find(|(item, _)| *item == route.from).map_or(self.top, |(_, spot)| *spot)
    }

    fn field(&self, route: &Route) -> Result<&'a [u8], Unplaced> {
        let items = &self.copybook.items;
        let mut spot = self.start(route);
        for &(item, position) in &route.steps {
            spot = spot.entries(&items[item], position)?.next().unwrap_or(spot);
        }
        let bytes = self.bytes.get(spot.start..spot.start + items[route.item].size);
        bytes.ok_or_else(|| format!("it {PAST_THE_END}, which has {} bytes", self.bytes.len()).into())
    }
}

const WRONG_LAYOUT: &str = "check `encoding` (cp037 by default) and `framing`; if the field belongs to another \
                            record type, tell the types apart with `match` or `ignore`";

/// Writes a number as a field of type `ty` reads it. Leading zeros belong to a code or a date.
fn spell(number: Decimal, picture: Number, ty: Type, text: &mut String) {
    let (digits, is_zoned) = (usize::from(picture.digits), matches!(picture.storage, Storage::Zoned(_)));
    let is_moment = matches!(ty, Type::Date | Type::Timestamp | Type::TimestampTz);
    let width = match digits {
        _ if number.units < 0 => 0,
        _ if is_zoned && (is_moment || ty == Type::Text) => digits,
        // A packed picture is rounded up to an odd length, which among dates only YYDDD has with a zero in front.
        6.. if is_moment => digits - digits % 2,
        _ if is_moment => digits,
        _ => 0,
    };
    // Writing to a string cannot fail.
    let _ = if number.scale == 0 { write!(text, "{:0width$}", number.units) } else { write!(text, "{number}") };
}

fn unplaced(name: &str, why: &str) -> Failure {
    Failure::new(Code::BadValue, format!("field `{name}`: {why}")).help(WRONG_LAYOUT)
}
