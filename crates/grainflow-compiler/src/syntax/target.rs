//! Targets: a table or a file, with the options that belong to it and to its mode.

use std::collections::HashMap;

use grainflow_types::Format;

use super::params::Piece;
use super::parser::{Parser, fold_case, syntax};
use super::raw::RawTarget;
use super::yaml::{Keys, Node};
use super::{Destination, Flow, Mode, Name, Reading, Target};
use crate::catalog::TableName;
use crate::diagnostic::{Diagnostic, Spanned};

impl Parser<'_> {
    pub fn target(&mut self, name: &Name, node: &Node) -> Option<Target> {
        let (raw, keys) = self.keys::<RawTarget>(node, "a target")?;
        let reading = Reading {
            name: name.clone(),
            body: node.span,
            from: keys.take(&raw.from).and_then(|from| self.path(from)),
            keep_empty: self.flag(&keys, &raw.keep_empty),
            shape: self.shape(keys.take(&raw.fields), keys.take(&raw.except)),
        };
        let mut target = Target {
            reading,
            destination: Spanned { value: Destination::Table(TableName::parse(&name.text)), span: name.span },
            key: keys.take(&raw.key).map(|key| self.names(key)),
            mode: self.option(&keys, &raw.mode),
            id: None,
            parent: None,
            parent_as: None,
            link: None,
            delete_when: None,
            version: None,
            effective: None,
            overwrite: Vec::new(),
            allow_deletes: false,
            distribute_by: None,
        };
        if let Some(file) = keys.take(&raw.file) {
            target.destination = Spanned { value: self.file_destination(&raw, &keys, file)?, span: file.span };
            if let Some(mode) = target.mode.as_ref().filter(|mode| !matches!(mode.value, Mode::Create | Mode::Replace))
            {
                let error =
                    syntax("a file is written whole, so its mode is `create` or `replace`").label(mode.span, "");
                self.report(error.help("write to a table to add to what is there"));
            }
            self.refuse_rest(&keys, "a target that writes a file", |key| {
                (key == "widths").then_some("`widths` goes with `format: fixed`")
            });
        } else {
            self.table_options(&raw, &keys, &mut target);
            self.refuse_rest(&keys, "this target", |key| match key {
                "parent_as" | "link" => Some("it describes the foreign key of a child table: add `parent`"),
                _ => Some("it describes a file: add `file`"),
            });
        }
        Some(target)
    }

    fn table_options(&mut self, raw: &RawTarget, keys: &Keys<'_>, target: &mut Target) {
        if let Some(table) = keys.take(&raw.table).and_then(|table| self.table_name(table, self.open.len() == 1)) {
            target.destination = Spanned { value: Destination::Table(table.value), span: table.span };
        }
        target.id = keys.take(&raw.id).and_then(|id| self.declared(id));
        if let Some(parent) = keys.take(&raw.parent) {
            target.parent = self.name(parent);
            target.parent_as = keys.take(&raw.parent_as).map(|names| self.names(names));
            target.link = keys
                .take(&raw.link)
                .map(|link| Spanned { value: self.filled_list(link, Self::reference), span: link.span });
        }
        target.delete_when = keys.take(&raw.delete_when).and_then(|node| self.expression(node));
        target.version = keys.take(&raw.version).and_then(|node| self.name(node));
        target.effective = keys.take(&raw.effective).and_then(|node| self.result(None, node));
        target.overwrite = keys.take(&raw.overwrite).map(|node| self.list(node, Self::name)).unwrap_or_default();
        target.allow_deletes = self.flag(keys, &raw.allow_deletes);
        target.distribute_by = keys.take(&raw.distribute_by).and_then(|node| self.name(node));
    }

    pub fn table_name(&mut self, node: &Node, needed: bool) -> Option<Spanned<TableName>> {
        let pieces = self.pieces(node, needed)?;
        // The dot in an unknown `${env.NAME}` divides nothing.
        let text: String = pieces
            .iter()
            .map(|piece| if piece.is_unknown() { piece.text().replace('.', "_") } else { piece.text().to_owned() })
            .collect();
        let names = super::lists::split_path(&text, |_| node.span).map(|path| path.names).unwrap_or_default();
        let mut names = names.into_iter().map(|name| name.text).rev();
        match (names.next(), names.next(), names.next()) {
            (Some(name), schema, None) => Some(Spanned { value: TableName { schema, name }, span: node.span }),
            _ => self.fail(
                syntax(format!("`{text}` is not the name of a table"))
                    .label(node.span, "")
                    .help("write `name` or `schema.name`"),
            ),
        }
    }

    fn file_destination(&mut self, raw: &RawTarget, keys: &Keys<'_>, node: &Node) -> Option<Destination> {
        let pieces = self.pieces(node, self.open.len() == 1)?;
        let path = Piece::join(&pieces);
        let format = match (keys.place(&raw.format), keys.place(&raw.widths)) {
            (Some(_), _) => Some(self.value(keys, &raw.format)?),
            (None, Some(_)) => Some(Format::Fixed),
            (None, None) => {
                Format::of_path(&path).or(pieces.last().is_some_and(Piece::is_unknown).then_some(Format::Json))
            }
        };
        let is_old_workbook =
            [".xls", ".xlsm", ".ods"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending));
        let Some(format) = format.filter(|format| *format != Format::Cobol && !is_old_workbook) else {
            let error = syntax("grainflow cannot write this kind of file").label(node.span, "");
            return self.fail(error.help("end its name in .csv, .json, .jsonl, .xml or .xlsx, or add `format`"));
        };
        let widths = match format {
            Format::Fixed => {
                let widths = self.required(
                    keys,
                    &raw.widths,
                    keys.place(&raw.format).unwrap_or(node.span),
                    "widths: {id: 6, name: 20}",
                )?;
                self.widths(widths)?
            }
            _ => Vec::new(),
        };
        Some(Destination::File { path: self.folder().join(path), format, widths })
    }

    fn widths(&mut self, node: &Node) -> Option<Vec<(Name, usize)>> {
        let entries = self.entries(node, "`widths`")?.into_iter();
        let widths: Vec<_> = entries
            .filter_map(|(key, width)| match self.text(width)?.parse::<u16>() {
                Ok(width @ 1..) => Some((self.name(key)?, usize::from(width))),
                _ => {
                    self.fail(syntax(format!("a width is a whole number from 1 to {}", u16::MAX)).label(width.span, ""))
                }
            })
            .collect();
        self.distinct(widths.iter().map(|(name, _)| name));
        Some(widths)
    }

    /// Refuses options that do not belong to a target's mode, which a child has from its parent.
    pub fn check_modes(&mut self, flow: &mut Flow) {
        let by_name: HashMap<String, &Target> =
            flow.targets.iter().map(|target| (fold_case(&target.reading.name.text), target)).collect();
        let parent_of = |target: &Target| by_name.get(&fold_case(&target.parent.as_ref()?.text)).copied();
        let mut errors = Vec::new();
        for target in &flow.targets {
            // A parent that is unknown, broken or its own ancestor is reported when names are resolved.
            let root = std::iter::successors(Some(target), |target| parent_of(target))
                .take(by_name.len())
                .find(|target| target.parent.is_none());
            errors.push(root.map(|root| mode_errors(target, root)).unwrap_or_default());
        }
        for (target, errors) in std::mem::take(&mut flow.targets).into_iter().zip(errors) {
            if errors.is_empty() {
                flow.targets.push(target);
            } else {
                flow.broken_targets.push(target.reading.name.text);
            }
            errors.into_iter().for_each(|error| self.report(error));
        }
    }
}

/// `root` is the target's topmost ancestor, or itself.
fn mode_errors(target: &Target, root: &Target) -> Vec<Diagnostic> {
    let mode = root.mode.as_ref().map_or(Mode::Create, |mode| mode.value);
    let name = format!("{mode:?}").to_lowercase();
    let updates = matches!(mode, Mode::Upsert | Mode::Sync);
    let deletes = updates || mode == Mode::Replace;
    let options = [
        ("delete_when", target.delete_when.as_ref().map(|expr| expr.span), updates, "`upsert` or `sync`"),
        ("version", target.version.as_ref().map(|name| name.span), updates, "`upsert` or `sync`"),
        ("effective", target.effective.as_ref().map(|expr| expr.span), mode == Mode::History, "`history`"),
        ("overwrite", target.overwrite.first().map(|name| name.span), mode == Mode::History, "`history`"),
        (
            "allow_deletes",
            target.allow_deletes.then_some(target.reading.name.span),
            deletes,
            "`replace`, `upsert` or `sync`",
        ),
    ];
    let mut errors = Vec::new();
    for (option, span, belongs, modes) in options {
        if let Some(span) = span.filter(|_| !belongs) {
            let error =
                syntax(format!("`{option}` does not belong to a target whose mode is `{name}`")).label(span, "");
            errors.push(error.help(format!("remove it, or make the mode {modes}")));
        }
    }
    match (&target.mode, &target.parent) {
        (Some(own), Some(_)) if own.value != mode => {
            let error =
                syntax(format!("a child table follows its parent's mode, which is `{name}`")).label(own.span, "");
            errors.push(error.help(format!("set the mode on `{}`, and remove it here", root.reading.name.text)));
        }
        (Some(own), None) if (updates || mode == Mode::History) && target.key.is_none() => {
            let error = syntax(format!("`mode: {name}` needs a `key`")).label(own.span, "");
            errors.push(error.help("add the fields that identify a row, as in `key: [id]`"));
        }
        _ => {}
    }
    errors
}
