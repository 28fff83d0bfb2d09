//! COBOL data. The copybook gives the layout; the data gives the framing, and which REDEFINES holds where.

use std::collections::BTreeMap;

use grainflow_types::{Code, Failure, FieldKind, Framing, Layout, Match, SourceSpec};

use super::{Found, FoundKind, Inferred};
use crate::cobol::charset::Charset;
use crate::cobol::copybook::{Copybook, ItemId, Picture, Storage};
use crate::cobol::framing::Frames;
use crate::cobol::trial::Trial;
use crate::input::{self, Progress};

const MAX_RECORD_TYPES: usize = 64;
/// How many of the fields before a REDEFINES are tried as the one that tells record types apart.
const MAX_MARKERS: usize = 4;

/// A scan of the file under one framing.
struct Scan {
    framing: Framing,
    all: Trial,
    /// For each field that may give a record's type, the records with each of its values.
    by_marker: Vec<(ItemId, BTreeMap<String, Trial>)>,
}

pub fn infer(source: &SourceSpec) -> Result<Vec<Inferred>, Failure> {
    let copybook = Copybook::parse(source.options.copybook.as_deref().unwrap_or_default())?;
    let charset = Charset::named(source.options.encoding.as_deref())?;
    let scan = |framing| Scan::of(source, framing, &copybook, &charset);
    let faults = |scan: &Scan| scan.all.faults[copybook.record];
    // Length words that add up to the whole file are no accident.
    let scan = scan(Framing::Rdw).or_else(|_| scan(Framing::RdwLittle)).or_else(|_| match scan(Framing::Fixed) {
        Ok(fixed) if faults(&fixed) == 0 || !copybook.items[copybook.record].varies => Ok(fixed),
        Ok(fixed) => Ok(scan(Framing::None).ok().filter(|none| faults(none) < faults(&fixed)).unwrap_or(fixed)),
        Err(failure) => scan(Framing::None).or(Err(failure.note("no other `framing` fits either"))),
    })?;
    if 2 * faults(&scan) > scan.all.records {
        let worst = (0..copybook.items.len()).rev().filter(|id| copybook.items[*id].name.is_some());
        let worst = worst.max_by_key(|id| (scan.all.faults[*id], copybook.items[*id].picture.is_some()));
        return Err(Failure::new(Code::BadValue, "most records do not fit the copybook")
            .note(format!("`{}` cannot be read in them", worst.map(|id| copybook.path(id)).unwrap_or_default()))
            .help("check the copybook; if the file is not in EBCDIC, say `--encoding latin1`"));
    }
    let mut source = source.clone();
    source.options.framing = if scan.all.records == 0 { Framing::Fixed } else { scan.framing };
    let by_type = scan.by_marker.iter().find_map(|(marker, values)| record_types(&source, &copybook, *marker, values));
    Ok(by_type.unwrap_or_else(|| vec![source_of(&source, &copybook, &scan.all, None)]))
}

impl Scan {
    fn of(source: &SourceSpec, framing: Framing, copybook: &Copybook, charset: &Charset) -> Result<Scan, Failure> {
        let by_marker = markers(copybook).into_iter().map(|marker| (marker, BTreeMap::new())).collect();
        let mut scan = Scan { framing, all: Trial::new(copybook), by_marker };
        input::each(source, &Progress::default(), &mut |input| {
            let mut frames = Frames::new(input, framing, copybook, charset);
            while let Some((_, bytes)) = frames.next()? {
                scan.all.add(copybook, charset, bytes);
                scan.by_marker.retain_mut(|(marker, values)| {
                    let start = copybook.lineage(*marker).map(|id| copybook.items[id].offset).sum();
                    let field = bytes.get(start..start + copybook.items[*marker].size).unwrap_or_default();
                    let trial = values.entry(charset.show(charset.trim(field))).or_insert_with(|| Trial::new(copybook));
                    trial.add(copybook, charset, bytes);
                    values.len() <= MAX_RECORD_TYPES
                });
            }
            Ok(())
        })?;
        Ok(scan)
    }
}

/// The alternatives that may be record types: the largest area at the record's top that holds several.
fn alternatives(copybook: &Copybook) -> &[ItemId] {
    let areas = copybook.areas(copybook.record).filter(|area| area.len() > 1);
    areas.max_by_key(|area| area.iter().map(|id| copybook.items[*id].size).max()).unwrap_or_default()
}

/// The short printable fields before the alternatives, nearest first, and then the first one inside them.
fn markers(copybook: &Copybook) -> Vec<ItemId> {
    let Some(&first) = alternatives(copybook).first() else { return Vec::new() };
    let is_marker = |id: &ItemId| {
        let item = &copybook.items[*id];
        let is_printable = match item.picture {
            Some(Picture::Number(number)) => {
                matches!(number.storage, Storage::Zoned(_)) && !number.signed && number.scale == 0
            }
            picture => picture.is_some(),
        };
        let is_placed = copybook.lineage(*id).all(|id| copybook.items[id].occurs.is_none())
            && copybook.items[..*id].iter().all(|earlier| earlier.counter.is_none());
        is_printable && item.name.is_some() && item.size <= 10 && is_placed
    };
    let inside = (first..copybook.items.len()).find(|id| copybook.items[*id].picture.is_some()).filter(is_marker);
    (0..first).rev().take(100).filter(is_marker).take(MAX_MARKERS).chain(inside).collect()
}

/// One source for each record type, if the records with each value of the marker fit one alternative best.
fn record_types(
    source: &SourceSpec,
    copybook: &Copybook,
    marker: ItemId,
    values: &BTreeMap<String, Trial>,
) -> Option<Vec<Inferred>> {
    let mut types = BTreeMap::<ItemId, (Vec<&String>, Trial)>::new();
    for (value, trial) in values.iter().filter(|(value, _)| !value.contains("\\x")) {
        let sound = alternatives(copybook).iter().filter(|id| trial.faults[**id] == 0);
        let is_framed = matches!(source.options.framing, Framing::Rdw | Framing::RdwLittle);
        let mut merits: Vec<_> =
            sound.map(|&id| ((is_framed && trial.endings[id] == trial.records, trial.digits[id]), id)).collect();
        merits.sort_unstable();
        let (merit, best) = merits.pop()?;
        if merits.last().is_some_and(|(next, _)| *next == merit) {
            return None;
        }
        let (taken, all) = types.entry(best).or_insert_with(|| (Vec::new(), Trial::new(copybook)));
        taken.push(value);
        all.records += trial.records;
        all.faults.iter_mut().zip(&trial.faults).for_each(|(sum, faults)| *sum += faults);
    }
    let path = copybook.path(marker);
    let matching = |values: Vec<&String>| {
        let choices = values.iter().map(|value| regex::escape(value)).collect::<Vec<_>>().join("|");
        Match::Places(vec![(
            path.clone(),
            if values.len() > 1 { format!("^({choices})$") } else { format!("^{choices}$") },
        )])
    };
    let source_of_type = |(&id, (taken, trial)): (&ItemId, &(Vec<&String>, Trial))| {
        let mut inferred = source_of(source, copybook, trial, Some(id));
        inferred.part = Some(copybook.name(id).to_owned());
        inferred.options.matches = Some(matching(taken.clone()));
        inferred.options.ignore = vec![matching(values.keys().filter(|value| !taken.contains(value)).collect())];
        inferred
            .notes
            .insert(0, format!("In this file, these records fit `{}` best. Check that they are.", copybook.name(id)));
        inferred
    };
    let is_complete = types.values().map(|(taken, _)| taken.len()).sum::<usize>() == values.len();
    (is_complete && types.len() > 1).then(|| types.iter().map(source_of_type).collect())
}

/// Reads each area by the `chosen` alternative, or else by the first that fits every record.
fn source_of(source: &SourceSpec, copybook: &Copybook, trial: &Trial, chosen: Option<ItemId>) -> Inferred {
    let mut left_out = vec![false; copybook.items.len()];
    let mut inferred = Inferred::of(source, Vec::new(), trial.records);
    for group in 0..copybook.items.len() {
        left_out[group] |= left_out[copybook.items[group].parent];
        for area in copybook.areas(group).filter(|area| area.len() > 1 && !left_out[group]).collect::<Vec<_>>() {
            let is_named = |id: &ItemId| copybook.items[*id].name.is_some() || copybook.items[*id].picture.is_none();
            let chosen = chosen.filter(|chosen| area.contains(chosen));
            let kept = chosen.or_else(|| area.iter().copied().filter(is_named).find(|id| trial.faults[*id] == 0));
            let others: Vec<_> = area.iter().copied().filter(|id| Some(*id) != kept).collect();
            others.iter().for_each(|id| left_out[*id] = true);
            let names = others.iter().map(|id| copybook.name(*id)).collect::<Vec<_>>().join("`, `");
            inferred.notes.extend(match kept {
                _ if chosen.is_some() => None,
                Some(kept) => {
                    Some(format!("`{}` is loaded, and not `{names}` in the same bytes.", copybook.name(kept)))
                }
                None => {
                    Some(format!("`{names}` are not loaded: none fits every record. Tell them apart with `match`."))
                }
            });
        }
    }
    inferred.fields = fields(copybook, copybook.record, &copybook.layout(copybook.record), &left_out);
    inferred.has_misfits = trial.faults[copybook.record] > 0;
    inferred
}

fn fields(copybook: &Copybook, group: ItemId, layout: &Layout, left_out: &[bool]) -> Vec<Found> {
    let found = layout.fields.iter().filter_map(|field| {
        let id = copybook.member(group, &field.name).unwrap_or(group);
        let inner = |layout| Some(fields(copybook, id, layout, left_out)).filter(|fields| !fields.is_empty());
        let kind = match &field.kind {
            _ if left_out[id] => return None,
            FieldKind::Value(scalar) => FoundKind::Value { scalar: scalar.clone(), likely_key: false },
            FieldKind::One(node) => FoundKind::One(inner(&node.layout)?),
            FieldKind::Many(node) => FoundKind::Many(inner(&node.layout)?),
        };
        Some(Found::new(&field.name, field.place(), kind))
    });
    found.collect()
}
