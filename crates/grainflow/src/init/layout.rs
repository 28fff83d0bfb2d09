//! A source's `fields`.

use grainflow_formats::{Found, FoundKind};
use grainflow_types::Scalar;

use super::names::{MAX_BYTES, Names, clean};
use super::yaml::{Block, inline, list};

const MAX_KEY_OFFERS: usize = 3;

/// Gives every field a clean name of its own. One that is clean already keeps it.
pub fn rename(fields: &mut [Found]) {
    let mut names = Names::default();
    let (ready, others): (Vec<_>, Vec<_>) = fields.iter_mut().partition(|field| clean(&field.name) == field.at);
    for field in ready.into_iter().chain(others) {
        field.name = names.claim(&clean(&field.name), MAX_BYTES);
        if let FoundKind::One(inner) | FoundKind::Many(inner) = &mut field.kind {
            rename(inner);
        }
    }
}

pub fn write(fields: &[Found]) -> Block {
    let mut block = Block::default();
    for field in fields {
        match &field.kind {
            FoundKind::Value { scalar, .. } => write_value(field, scalar, &mut block),
            FoundKind::One(inner) => _ = block.nest(&field.name, node(field, "one", inner)),
            FoundKind::Many(inner) => _ = block.nest(&field.name, node(field, "many", inner)),
        }
    }
    block
}

/// Likely keys stay comments: that this file bears one out is no promise about the next.
pub fn offer_keys(fields: &[Found], block: &mut Block) {
    let keys = fields.iter().filter(|field| matches!(field.kind, FoundKind::Value { likely_key: true, .. }));
    for key in keys.take(MAX_KEY_OFFERS) {
        block.comment(&format!("key: {}", list([key.name.as_str()]))).remark("unique in this file");
    }
}

fn write_value(field: &Found, scalar: &Scalar, block: &mut Block) {
    let at = Some(field.at.as_str()).filter(|at| *at != field.name);
    if scalar.format.is_some() || at.is_some_and(|at| at != at.trim()) {
        let ty = scalar.ty.to_string();
        let keys = [("type", Some(ty.as_str())), ("format", scalar.format.as_deref()), ("at", at)];
        let pairs = keys.into_iter().filter_map(|(key, text)| Some(format!("{key}: {}", inline(text?))));
        let pairs: Vec<_> = pairs.chain(field.optional.then(|| "optional: true".to_owned())).collect();
        block.line(format!("{}: {{ {} }}", field.name, pairs.join(", ")));
    } else {
        let optional = if field.optional { " optional" } else { "" };
        block.pair(
            &field.name,
            &format!("{}{optional}{}", scalar.ty, at.map(|at| format!(" at {at}")).unwrap_or_default()),
        );
    }
    if let Some(note) = &field.note {
        block.remark(note);
    }
}

fn node(field: &Found, kind: &str, inner: &[Found]) -> Block {
    let mut block = Block::default();
    if field.at != field.name {
        block.pair("at", &field.at);
    }
    if field.optional {
        block.line("optional: true");
    }
    match inner {
        [Found { at, note: None, kind: FoundKind::Value { scalar, .. }, .. }]
            if at == "." && scalar.format.is_none() =>
        {
            block.pair(kind, &scalar.ty.to_string());
        }
        _ => {
            if kind == "many" {
                offer_keys(inner, &mut block);
            }
            block.nest(kind, write(inner));
        }
    }
    block
}
