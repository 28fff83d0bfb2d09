//! What the generator knows of the sets so far, taken from the flow's plan.

use grainflow_compiler::plan::{Plan, PlanField, PlanSet};
use serde_json::Value;

use super::claims::holds_tokens;
use super::generator::Generator;

#[derive(Clone, Default)]
pub struct Set {
    pub path: String,
    pub fields: Vec<Field>,
    /// The fields of each collection below it.
    pub collections: Vec<Vec<Field>>,
    pub keys: Vec<Vec<String>>,
    /// The sets that enclose it, from the top down.
    pub ancestors: Vec<String>,
    /// It is a collection, and not a source or the output of a step.
    pub in_tree: bool,
}

#[derive(Clone)]
pub struct Field {
    pub path: String,
    pub kind: Kind,
    /// It is read through a step's name, so the set's own cannot come before it.
    pub by_step: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tokens,
    /// An exact number that is not a sum of tokens.
    Integer,
    Text,
    Other,
}

impl Generator {
    /// Adds the sets that are new in the plan.
    pub fn learn(&mut self, plan: &Plan) {
        for node in plan.nodes.iter().filter(|node| node.kind != "target" && !node.name.contains('.')) {
            let step = self.case.0["steps"][&node.name].clone();
            for set in &node.sets {
                if self.set(&set.name).is_none() {
                    self.learn_set(set, &step, &node.kind);
                }
            }
        }
    }

    pub fn set(&self, path: &str) -> Option<&Set> {
        self.sets.iter().find(|set| set.path == path)
    }

    fn learn_set(&mut self, planned: &PlanSet, step: &Value, kind: &str) {
        let from = step["from"].as_str().and_then(|from| self.set(from)).cloned().unwrap_or_default();
        let through_step = values(&planned.fields, &format!("{}.", planned.name), true);
        let single = kind == "flower" || (kind == "aggregate" && step.get("group_by").is_none());
        let mut ancestors = Vec::new();
        if let Some(scope) = step["scope"].as_str() {
            ancestors = from.ancestors.iter().take_while(|outer| *outer != scope).cloned().collect();
            if single {
                self.offer(scope, &through_step);
            } else {
                ancestors.push(scope.to_owned());
                let scope = self.sets.iter_mut().filter(|set| set.path == scope);
                scope.for_each(|set| set.collections.push(through_step.clone()));
            }
        } else if matches!(kind, "derive" | "fields" | "lookup" | "nest") {
            self.offer(&from.path, &through_step);
            ancestors = from.ancestors;
        } else if single {
            self.constants.extend(through_step);
        }
        let top = Set { path: planned.name.clone(), keys: planned.keys.clone(), ancestors, ..Set::default() };
        self.learn_level(top, &planned.fields);
    }

    /// `set` comes with the fields of those that enclose it.
    fn learn_level(&mut self, mut set: Set, fields: &[PlanField]) {
        set.fields.extend(values(fields, "", false));
        add_collections(fields, "", &mut set.collections);
        for collection in fields.iter().filter(|field| field.ty == "many") {
            let inner = Set {
                path: format!("{}.{}", set.path, collection.name),
                fields: set.fields.clone(),
                collections: self.random.choose_multiple(set.collections.iter().cloned(), 1),
                in_tree: true,
                ancestors: [&set.ancestors[..], std::slice::from_ref(&set.path)].concat(),
                ..Set::default()
            };
            self.learn_level(inner, &collection.fields);
        }
        self.sets.push(set);
    }

    /// Lets a set, and those inside it, read a few of a step's fields.
    fn offer(&mut self, path: &str, fields: &[Field]) {
        let is_new = |field: &&Field| {
            let name = field.path.split_once('.').map_or("", |(_, name)| name);
            self.set(path).is_none_or(|set| !set.has(name))
        };
        let new: Vec<Field> = fields.iter().filter(is_new).cloned().collect();
        let chosen = self.random.choose_multiple(new, 4);
        for set in
            self.sets.iter_mut().filter(|set| set.path == path || set.ancestors.iter().any(|outer| outer == path))
        {
            set.fields.extend(chosen.clone());
        }
    }
}

impl Set {
    /// What an aggregate over a collection reads.
    pub fn inside(collection: &[Field]) -> Set {
        Set { fields: collection.to_vec(), ..Set::default() }
    }

    /// The set as one side of a join.
    pub fn qualified(&self) -> Set {
        let qualify = |field: &Field| Field { path: format!("{}.{}", self.path, field.path), ..field.clone() };
        Set { fields: self.fields.iter().filter(|field| !field.by_step).map(qualify).collect(), ..Set::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.path == name)
    }
}

fn values(fields: &[PlanField], prefix: &str, by_step: bool) -> Vec<Field> {
    let each = fields.iter().flat_map(|field| {
        let path = format!("{prefix}{}", field.name);
        let kind = match field.ty.as_str() {
            "many" => return Vec::new(),
            "one" => return values(&field.fields, &format!("{path}."), by_step),
            "integer" if holds_tokens(&path) => Kind::Tokens,
            "integer" | "decimal(4,1)" => Kind::Integer,
            "text" => Kind::Text,
            _ => Kind::Other,
        };
        vec![Field { path, kind, by_step }]
    });
    each.collect()
}

fn add_collections(fields: &[PlanField], prefix: &str, collections: &mut Vec<Vec<Field>>) {
    for field in fields.iter().filter(|field| field.ty == "many") {
        let prefix = format!("{prefix}{}.", field.name);
        collections.push(values(&field.fields, &prefix, false));
        add_collections(&field.fields, &prefix, collections);
    }
}
