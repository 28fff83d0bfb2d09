//! Figures for each field at a node, and the fields that could be its key.
//!
//! Which pairs are worth trying depends on the figures, and a source may be read only once. So the
//! node's rows are kept in a temporary table, and each question is put to that.

use grainflow_compiler::script::{Action, Execute, Sql, Statement};
use grainflow_compiler::{Dialect, Script};
use grainflow_types::{Failure, Type, Value};

use crate::ask::columns_of;
use crate::error::Error;
use crate::flow::{Compiled, Flow};

/// Each pair may cost a sort of all the rows.
const MOST_PAIRS: usize = 100;

/// Most pairs that repeat do so within this many rows.
const SAMPLE_ROWS: u64 = 10_000;

const TABLE: &str = "_grainflow_profile";

/// What the rows at a node hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub rows: u64,
    pub fields: Vec<FieldProfile>,
    /// The fields, and the pairs of other fields, that are never NULL and never repeat in these rows.
    pub keys: Vec<Vec<String>>,
    /// Pairs with enough distinct values to be a key, which were too many to try.
    pub untried_pairs: usize,
    pub warnings: Vec<Failure>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FieldProfile {
    pub name: String,
    pub ty: Type,
    pub nulls: u64,
    /// Not counting NULL.
    pub distinct: u64,
    /// NULL for `json`, which has no order.
    pub least: Value,
    pub greatest: Value,
}

impl Flow {
    /// Describes the rows at a source, a step, a collection or `targets.NAME`.
    pub fn profile(&self, node: &str) -> Result<Profile, Error> {
        self.minding_cancel(|| {
            let mut kept = Kept(self.open_for_questions()?);
            let script = kept.0.rows_at(node, None)?;
            let columns = columns_of(&script).to_vec();
            let warnings = kept.fill(script)?;
            let rows = count(&kept.first_row(format!("SELECT count(*) FROM {TABLE}"), &[Type::Integer])?, 0);
            let fields = columns.into_iter().enumerate().map(|(place, (name, ty))| kept.describe(place, name, ty));
            let fields = fields.collect::<Result<_, _>>()?;
            let mut profile = Profile { rows, fields, keys: Vec::new(), untried_pairs: 0, warnings };
            kept.find_keys(&mut profile)?;
            Ok(profile)
        })
    }
}

/// The node's rows, in columns named `c0`, `c1` and so on.
struct Kept(Compiled);

impl Kept {
    fn fill(&mut self, mut script: Script) -> Result<Vec<Failure>, Failure> {
        for statement in &mut script.statements {
            let Action::Select { columns, query } = &statement.action else { continue };
            let names = (0..columns.len()).map(|place| format!("c{place}")).collect::<Vec<_>>().join(", ");
            let text = format!(
                "CREATE TEMPORARY TABLE {TABLE} AS WITH _rows ({names}) AS (\n{}\n) SELECT * FROM _rows",
                query.text
            );
            statement.action = Action::Execute(Execute { sql: Sql { text, ..query.clone() }, ..Execute::default() });
        }
        Ok(self.0.transaction.run(&script, &self.0.checked.files, &mut |_| Ok(()))?.summary.warnings)
    }

    fn describe(&mut self, place: usize, name: String, ty: Type) -> Result<FieldProfile, Failure> {
        let value = match (self.0.lowering.dialect, ty) {
            (Dialect::Postgres, Type::Text | Type::Json) => format!("c{place}::text COLLATE \"C\""),
            (Dialect::Postgres, Type::Boolean) => format!("c{place}::integer"),
            _ => format!("c{place}"),
        };
        let ends = if ty == Type::Json { "NULL, NULL".to_owned() } else { format!("min({value}), max({value})") };
        let sql = format!("SELECT count(*) - count(c{place}), count(DISTINCT {value}), {ends} FROM {TABLE}");
        let row = self.first_row(sql, &[Type::Integer, Type::Integer, ty, ty])?;
        let [least, greatest] = [2, 3].map(|place| row.get(place).cloned().unwrap_or(Value::Null));
        Ok(FieldProfile { name, ty, nulls: count(&row, 0), distinct: count(&row, 1), least, greatest })
    }

    fn find_keys(&mut self, profile: &mut Profile) -> Result<(), Failure> {
        // Among fewer than two rows, every field is unique.
        let could_be = |field: &FieldProfile| field.nulls == 0 && profile.rows > 1 && field.ty != Type::Json;
        let candidates = profile.fields.iter().enumerate().filter(|(_, field)| could_be(field));
        let (unique, others): (Vec<_>, Vec<_>) = candidates.partition(|(_, field)| field.distinct == profile.rows);
        let pairs =
            others.iter().enumerate().flat_map(|(end, second)| others[..end].iter().map(move |first| (first, second)));
        let mut pairs =
            pairs.filter(|(first, second)| first.1.distinct.saturating_mul(second.1.distinct) >= profile.rows);
        profile.keys.extend(unique.iter().map(|(_, field)| vec![field.name.clone()]));
        for ((first, first_field), (second, second_field)) in pairs.by_ref().take(MOST_PAIRS) {
            let mut repeats_in = |limit: u64| {
                let rows = format!("(SELECT c{first}, c{second} FROM {TABLE} LIMIT {limit}) AS pair");
                let sql = format!("SELECT 1 FROM {rows} GROUP BY c{first}, c{second} HAVING count(*) > 1 LIMIT 1");
                self.first_row(sql, &[Type::Integer]).map(|row| !row.is_empty())
            };
            if !(repeats_in(SAMPLE_ROWS)? || profile.rows > SAMPLE_ROWS && repeats_in(profile.rows)?) {
                profile.keys.push(vec![first_field.name.clone(), second_field.name.clone()]);
            }
        }
        profile.untried_pairs = pairs.count();
        Ok(())
    }

    /// Empty if the query finds none.
    fn first_row(&mut self, text: String, types: &[Type]) -> Result<Vec<Value>, Failure> {
        let columns = types.iter().map(|ty| (String::new(), *ty)).collect();
        let action = Action::Select { columns, query: Sql { text, hazards: Vec::new() } };
        let statements = vec![Statement { comment: "Profile the rows.".to_owned(), span: None, action }];
        let script =
            Script { dialect: self.0.lowering.dialect, functions: Vec::new(), targets: Vec::new(), statements };
        let mut first = Vec::new();
        self.0.transaction.run(&script, &self.0.checked.files, &mut |row| {
            row.clone_into(&mut first);
            Ok(())
        })?;
        Ok(first)
    }
}

fn count(row: &[Value], place: usize) -> u64 {
    match row.get(place) {
        Some(Value::Integer(count)) => count.unsigned_abs(),
        _ => 0,
    }
}
