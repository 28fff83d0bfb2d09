//! Tables as sources, nested along their foreign keys, and written out as JSON trees.

use grainflow_compiler::catalog::{ForeignKey, TableInfo, TableName, TableState};
use grainflow_engine::{Address, Control, Locks, Transaction};
use grainflow_types::{Code, Failure};

use super::Draft;
use super::names::{MAX_BYTES, Names, clean, reference};
use super::yaml::{Block, list};

struct Table {
    info: TableInfo,
    /// As the flow spells it.
    written: String,
    source: String,
    /// The table that it is nested in, and by which key.
    parent: Option<(usize, ForeignKey)>,
}

/// Adds the named tables, and those that refer to one of them.
pub fn add(database: &Address, names: &[String], draft: &mut Draft) -> Result<(), Failure> {
    let mut database = Transaction::begin(database, &Locks::default(), &Control::default())?;
    let mut tables = Vec::new();
    for name in names {
        include(&TableName::parse(name), &mut database, &mut tables, draft)?;
    }
    let referring: Vec<_> = tables.iter().flat_map(|table| table.info.referenced_by.clone()).collect();
    for key in referring {
        // The schema is left out where the bare name finds the same table.
        let bare = TableName { schema: None, ..key.table.clone() };
        let is_found = database.table(&bare)?.info().is_some_and(|info| info.name == key.table);
        include(if is_found { &bare } else { &key.table }, &mut database, &mut tables, draft)?;
    }
    for child in 0..tables.len() {
        tables[child].parent = parent_of(child, &tables, &mut database)?;
    }
    for (id, table) in tables.iter().enumerate() {
        draft.sources.nest(&table.source, source(table));
        if table.parent.is_none() {
            let name = draft.target_names.claim(&table.source, MAX_BYTES);
            let mut target = Block::default();
            target.pair("from", &nest(id, &tables, draft)).pair("file", &format!("{name}.json"));
            draft.targets.nest(&name, target);
        }
    }
    Ok(())
}

fn include(
    name: &TableName,
    database: &mut Transaction,
    tables: &mut Vec<Table>,
    draft: &mut Draft,
) -> Result<(), Failure> {
    let TableState::Exists(info) = database.table(name)? else {
        return Err(Failure::new(Code::UnknownName, format!("the database has no table `{name}`"))
            .help("check `--db` and `--table`"));
    };
    if tables.iter().all(|table| table.info.name != info.name) {
        let source = draft.sets.claim(&clean(&info.name.name), MAX_BYTES);
        tables.push(Table { written: name.to_string(), source, info, parent: None });
    }
    Ok(())
}

/// The first table in which every row of this one has a parent. One that owns its children comes first.
fn parent_of(
    child: usize,
    tables: &[Table],
    database: &mut Transaction,
) -> Result<Option<(usize, ForeignKey)>, Failure> {
    let info = &tables[child].info;
    let mut keys: Vec<_> = info.references.iter().collect();
    keys.sort_by_key(|key| (!key.cascades, tables.iter().position(|table| table.info.name == key.parent)));
    for key in keys {
        let Some(parent) = tables.iter().position(|table| table.info.name == key.parent) else { continue };
        let mut ancestors = std::iter::successors(Some(parent), |id| tables[*id].parent.as_ref().map(|(id, _)| *id));
        let ty = |info: &TableInfo, column: &String| info.column(column).and_then(|column| column.ty);
        let is_comparable =
            pairs(key).all(|(own, other)| ty(info, own).is_some() && ty(info, own) == ty(&tables[parent].info, other));
        if !ancestors.any(|id| id == child) && is_comparable && !database.has_orphans(key)? {
            return Ok(Some((parent, key.clone())));
        }
    }
    Ok(None)
}

fn pairs(key: &ForeignKey) -> impl Iterator<Item = (&String, &String)> {
    key.columns.iter().zip(&key.parent_columns)
}

fn source(table: &Table) -> Block {
    let mut source = Block::default();
    let unused = table.info.references.iter().filter(|key| table.parent.as_ref().is_none_or(|(_, used)| used != *key));
    for key in unused {
        let columns = key.columns.join("`, `");
        source.comment(&format!("`{columns}` refers to `{}`, whose fields a `lookup` step can add.", key.parent.name));
    }
    source.pair("table", &table.written.replace("${", "$${"));
    if table.info.columns.iter().any(|column| column.ty.is_none()) {
        let mut fields = Block::default();
        for column in &table.info.columns {
            match column.ty {
                Some(ty) => fields.pair(&column.name, &ty.to_string()),
                None => {
                    fields.comment(&format!("{} is left out: no type stands for `{}`.", column.name, column.declared))
                }
            };
        }
        let is_read = |name: &String| table.info.column(name).is_some_and(|column| column.ty.is_some());
        if let Some(key) = table.info.unique.iter().find(|key| key.primary && key.columns.iter().all(is_read)) {
            source.line(format!("key: {}", list(key.columns.iter().map(String::as_str))));
        }
        source.nest("fields", fields);
    }
    source
}

/// Writes the steps that put a table's children inside it, and gives the name of the last.
fn nest(id: usize, tables: &[Table], draft: &mut Draft) -> String {
    let table = &tables[id];
    let mut fields = Names::default();
    table.info.columns.iter().for_each(|column| fields.reserve(&column.name));
    let mut set = table.source.clone();
    for (child_id, child) in tables.iter().enumerate() {
        let Some((_, key)) = child.parent.as_ref().filter(|(parent, _)| *parent == id) else { continue };
        let inner = nest(child_id, tables, draft);
        let condition = |(own, other): (&String, &String)| match own == other {
            true => reference(std::slice::from_ref(own)),
            false => {
                format!("{} = {}", reference(&[set.clone(), other.clone()]), reference(&[inner.clone(), own.clone()]))
            }
        };
        let conditions: Vec<_> = pairs(key).map(condition).collect();
        let mut step = Block::default();
        step.pair("from", &set)
            .pair("nest", &inner)
            .line(format!("on: {}", list(conditions.iter().map(String::as_str))));
        let collection = fields.claim(&child.source, MAX_BYTES);
        if collection != inner {
            step.pair("as", &collection);
        }
        set = draft.sets.claim(&format!("{}_with_{}", table.source, child.source), MAX_BYTES);
        draft.steps.nest(&set, step);
    }
    set
}
