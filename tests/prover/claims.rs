//! Holds the prover's claims against a set's real rows.
//!
//! Each source record has a *token*: a power of 4 that no other has. A sum of tokens shows which
//! records went into it, and how often. The first letter of a field's name says what it holds:
//!
//! - `m`: a sum of tokens, in which none may be twice. If it does not repeat, no two rows share one.
//! - `o`: the same, as the `sum(once(…))` of a field, which is worked out again here.
//! - `n`: what the `m` with the same number must be, computed in another way.

use std::collections::{BTreeMap, BTreeSet};

use grainflow_compiler::audit::{ClaimedDependency, Claims};
use grainflow_compiler::plan::{Plan, PlanField};
use grainflow_types::Value;
use serde_json::json;

use super::case::Case;
use super::database::Rows;
use super::examine::{Fault, spelled};

/// The bits that no sum of distinct tokens has.
const CARRIED: i64 = 0x2aaa_aaaa_aaaa_aaaa;

pub struct Seen {
    pub name: String,
    pub claims: Claims,
    pub rows: Rows,
}

pub fn verify(case: &Case, sets: &[Seen]) -> Result<(), Fault> {
    for set in sets {
        set.verify_nulls()?;
        set.claims.dependencies.iter().try_for_each(|dependency| set.verify_dependency(dependency))?;
        set.verify_tokens()?;
        if let Some(witness) = sets.iter().find(|other| other.name == format!("witness_{}", set.name)) {
            set.verify_sums(&case.0["steps"][&set.name], witness)?;
        }
    }
    Ok(())
}

/// Adds, for each `aggregate` step with an `o` field, a step that shows the rows that go into it.
pub fn with_witnesses(case: &Case) -> Case {
    let mut witnessed = case.clone();
    for (name, step) in case.section("steps") {
        let mut fields: serde_json::Map<_, _> =
            once_sums(step).map(|(sum, of)| (format!("v{sum}"), json!(of))).collect();
        if !fields.is_empty() {
            let keys = step["group_by"].as_object().into_iter().flatten();
            fields.extend(keys.map(|(key, value)| (format!("v{key}"), value.clone())));
            let keep_empty = step["keep_empty"] == true;
            witnessed.0["steps"][format!("witness_{name}")] =
                json!({ "from": step["from"], "keep_empty": keep_empty, "fields": fields });
        }
    }
    witnessed
}

/// Only a set that a target depends on has its guards run.
pub fn audited_sets(plan: &Plan) -> Vec<String> {
    fn add(path: String, fields: &[PlanField], names: &mut Vec<String>) {
        for field in fields.iter().filter(|field| field.ty == "many") {
            add(format!("{path}.{}", field.name), &field.fields, names);
        }
        names.push(path);
    }
    let mut names = Vec::new();
    let steps = plan.nodes.iter().filter(|node| node.kind != "target" && !node.name.contains('.'));
    let used = |name: &str| plan.nodes.iter().any(|node| node.used && node.name == name);
    for set in steps
        .filter(|node| node.used || node.name.strip_prefix("witness_").is_some_and(used))
        .flat_map(|node| &node.sets)
    {
        add(set.name.clone(), &set.fields, &mut names);
    }
    names
}

pub fn integer(value: &Value) -> Option<i64> {
    if let Value::Integer(number) = value { Some(*number) } else { None }
}

/// The last word of a field's path, whether or not it was flattened.
pub fn last_word(path: &str) -> &str {
    path.rsplit(['.', '_']).next().unwrap_or(path)
}

pub fn holds_tokens(path: &str) -> bool {
    last_word(path).starts_with(['m', 'o'])
}

fn once_sums(step: &serde_json::Value) -> impl Iterator<Item = (&String, &str)> {
    let sums = step["aggregate"].as_object().into_iter().flatten().filter(|(name, _)| name.starts_with('o'));
    sums.filter_map(|(name, sum)| Some((name, sum.as_str()?.strip_prefix("sum(once(")?.strip_suffix("))")?)))
}

impl Seen {
    /// The fields that the flow can name, in the order of the records.
    pub fn lines(&self) -> Vec<String> {
        let line = |row: &Vec<Value>| {
            let cells =
                self.claims.fields.iter().map(|field| format!("{}={}", field.name, spelled(&row[field.column])));
            cells.collect::<Vec<_>>().join(" ")
        };
        self.rows.iter().map(line).collect()
    }

    fn verify_nulls(&self) -> Result<(), Fault> {
        for (given, filled) in &self.claims.not_null {
            let mut rows = self.rows.iter().filter(|row| given.is_none_or(|given| row[given] != Value::Null));
            if let Some(column) = rows.find_map(|row| filled.iter().find(|column| row[**column] == Value::Null)) {
                let given = self.names(given.as_slice());
                return Err(self.fault("a false not-null", format!("{} given ({given})", self.names(&[*column]))));
            }
        }
        Ok(())
    }

    fn verify_dependency(&self, ClaimedDependency { from, when, to }: &ClaimedDependency) -> Result<(), Fault> {
        let rows: Vec<_> = self.rows.iter().filter(|row| when.iter().all(|at| row[*at] != Value::Null)).collect();
        let pairs = rows.iter().enumerate().flat_map(|(index, a)| rows[..index].iter().map(move |b| (a, b)));
        for (a, b) in pairs.filter(|(a, b)| from.iter().all(|at| a[*at] == b[*at])) {
            let claim = || format!("({}) where ({}) is not NULL", self.names(from), self.names(when));
            let Some(to) = to else { return Err(self.fault("a false key", claim())) };
            if let Some(at) = to.iter().find(|at| a[**at] != b[**at] && spelled(&a[**at]) != spelled(&b[**at])) {
                return Err(self.fault("a false dependency", format!("{} on {}", self.names(&[*at]), claim())));
            }
        }
        Ok(())
    }

    fn verify_tokens(&self) -> Result<(), Fault> {
        for field in self.claims.fields.iter().filter(|field| holds_tokens(&field.name)) {
            let twin = field.name.strip_prefix('m').and_then(|number| self.column(&format!("n{number}")));
            let mut counted = 0;
            for row in &self.rows {
                let tokens = integer(&row[field.column]).unwrap_or(0);
                if tokens & CARRIED != 0 {
                    return Err(self.fault("a value counted twice", &field.name));
                }
                if !field.repeats && tokens & counted != 0 {
                    return Err(self.fault("a repeat that the prover denies", &field.name));
                }
                if twin.is_some_and(|twin| row[twin] != row[field.column]) {
                    return Err(self.fault("a sum that differs from its twin", &field.name));
                }
                counted |= tokens;
            }
        }
        Ok(())
    }

    fn verify_sums(&self, step: &serde_json::Value, witness: &Seen) -> Result<(), Fault> {
        let keys: Vec<&String> = step["group_by"].as_object().into_iter().flat_map(|keys| keys.keys()).collect();
        let group = |set: &Seen, prefix: &str, row: &[Value]| -> Vec<String> {
            keys.iter().map(|key| row[set.column(&format!("{prefix}{key}")).unwrap()].to_string()).collect()
        };
        for (name, _) in once_sums(step) {
            let mut values = BTreeMap::<_, BTreeSet<i64>>::from_iter(keys.is_empty().then(Default::default));
            for row in &witness.rows {
                let value = integer(&row[witness.column(&format!("v{name}")).unwrap()]);
                values.entry(group(witness, "v", row)).or_default().extend(value);
            }
            let expected: Vec<_> = values.into_iter().map(|(key, values)| (key, Some(values.iter().sum()))).collect();
            let sum = self.column(name).unwrap();
            let mut found: Vec<_> = self.rows.iter().map(|row| (group(self, "", row), integer(&row[sum]))).collect();
            found.sort();
            if found != expected {
                return Err(self.fault("a wrong `sum(once(…))`", format!("{name} should be {expected:?}")));
            }
        }
        Ok(())
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.claims.fields.iter().find(|field| field.name == name).map(|field| field.column)
    }

    fn names(&self, columns: &[usize]) -> String {
        columns.iter().map(|at| format!("{}#{at}", self.claims.columns[*at])).collect::<Vec<_>>().join(", ")
    }

    fn fault(&self, kind: &str, what: impl std::fmt::Display) -> Fault {
        let all: Vec<usize> = (0..self.claims.columns.len()).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(spelled).collect::<Vec<_>>().join(", ") + "\n");
        Fault::new(kind, format!("in {}: {what}\n{}\n{}", self.name, self.names(&all), rows.collect::<String>()))
    }
}
