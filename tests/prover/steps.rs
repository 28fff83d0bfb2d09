//! Every kind of step, with every option.

use serde_json::{Value, json};

use super::expressions::Entries;
use super::generator::Generator;
use super::sets::{Kind, Set};

impl Generator {
    pub fn add_step(&mut self) {
        let from = self.input();
        let kinds = match (self.deep && self.one_in(2), from.ancestors.is_empty()) {
            (true, true) => 4..13,
            (true, false) => 30..34,
            (false, true) => 0..30,
            (false, false) => 0..34,
        };
        let mut step = match self.random.usize(kinds) {
            30 | 31 => self.flower(&from),
            32 | 33 => self.aggregate_step(&from),
            0..3 => json!({ "derive": self.entries(|this, entries| this.entry(&from, entries)) }),
            3 => json!({ "fields": self.shape(&from) }),
            4..6 => self.lookup(&from),
            6..8 => self.nest(&from),
            8..13 => self.join(&from),
            13 => json!({ "filter": self.condition(&from) }),
            14 => self.split(&from),
            15 => self.sort(&from),
            16 | 17 => self.dedup(&from),
            18 | 19 => self.flower(&from),
            20..24 => self.aggregate_step(&from),
            24 => self.unpivot(&from),
            25 => self.pivot(&from),
            26 => self.reconcile(&from),
            _ => {
                let step = if self.one_in(4) { self.subflow(&from) } else { self.combine(&from) };
                return drop(self.insert_step(step));
            }
        };
        step["from"] = json!(from.path);
        let has = |keys: &[&str]| keys.iter().any(|key| step.get(key).is_some());
        let scopes = has(&["filter", "sort", "dedup", "flower"]);
        let carries = scopes || has(&["route", "validate", "derive"]);
        if scopes {
            self.maybe_scope(&from, &mut step);
        }
        if carries && self.one_in(5) {
            step["fields"] = json!(self.shape(&from));
        } else if carries && self.one_in(10) {
            step["except"] = json!([self.text(&from)]);
        }
        if !from.ancestors.is_empty() && self.one_in(4) {
            step["keep_empty"] = json!(true);
        }
        self.insert_step(step);
    }

    /// Mostly a set of the latest steps, so that flows grow deep, or one that can read them by name.
    pub fn input(&mut self) -> Set {
        let readers = self.sets.iter().filter(|set| set.fields.iter().any(|field| field.by_step));
        if let Some(reader) = self.random.choice(readers.cloned().collect::<Vec<_>>()).filter(|_| self.one_in(2)) {
            return reader;
        }
        let inner = self.sets.iter().rev().take(6).filter(|set| set.in_tree);
        if let Some(inner) =
            self.random.choice(inner.cloned().collect::<Vec<_>>()).filter(|_| self.deep && self.one_in(2))
        {
            return inner;
        }
        let count = self.sets.len();
        let back = if self.one_in(3) { count } else { count.min(3) };
        self.sets[count - 1 - self.random.usize(..back)].clone()
    }

    fn insert_step(&mut self, step: Value) -> String {
        let name = self.name("s");
        self.case.0["steps"][&name] = step;
        name
    }

    fn entries(&mut self, mut add: impl FnMut(&mut Generator, &mut Entries)) -> Entries {
        let mut entries = Entries::new();
        self.several(3, |this| add(this, &mut entries));
        entries
    }

    /// Sets an option to one of these values, or leaves it out for a null.
    pub fn option(&mut self, step: &mut Value, key: &str, choices: &Value) {
        let choice = self.any(choices.as_array().unwrap());
        if !choice.is_null() {
            step[key] = choice;
        }
    }

    fn maybe_scope(&mut self, from: &Set, step: &mut Value) {
        if !from.ancestors.is_empty() && !self.one_in(3) {
            step["scope"] = json!(self.any(&from.ancestors));
        }
    }

    /// A step that reads a second set. Gives that set, and whether `on` is meant to cover its key.
    fn pairing(&mut self, operation: &str, from: &Set) -> (Value, Set, bool) {
        let others: Vec<Set> = self.sets.iter().filter(|set| set.path != from.path).cloned().collect();
        let other = self.random.choice(others).unwrap_or(from.clone());
        let (left, right) = (from.qualified(), other.qualified());
        let key = self.random.choice(&other.keys).filter(|key| !key.is_empty() && !self.one_in(3));
        let mut on: Vec<String> = match key {
            Some(key) => key.iter().map(|part| self.equality(from, &other, part)).collect(),
            None if from.has("k") && other.has("k") && self.one_in(2) => vec!["k".to_owned()],
            None => {
                let operator = self.any(&["=", "=", "=", "=", "<=", "is not distinct from"]);
                vec![format!("{} {operator} {}", self.integer(&left), self.integer(&right))]
            }
        };
        if self.one_in(5) && operation != "reconcile" {
            let side = self.any(&[&left, &right, &right]);
            on.push(self.condition(side));
        }
        (json!({ operation: other.path, "on": on }), other.clone(), key.is_some())
    }

    fn equality(&mut self, from: &Set, other: &Set, part: &str) -> String {
        if from.has(part) && !part.contains('.') && !self.one_in(3) {
            return part.to_owned();
        }
        let is_text = other.fields.iter().any(|field| field.path == part && field.kind == Kind::Text);
        let own = if is_text { self.text(&from.qualified()) } else { self.integer(&from.qualified()) };
        format!("{own} = {}.{part}", other.path)
    }

    fn lookup(&mut self, from: &Set) -> Value {
        let (mut step, other, keyed) = self.pairing("lookup", from);
        if !keyed && self.one_in(5) {
            step["expect"] = json!(self.any(&["many-to-one", "one-to-one"]));
        } else if !keyed || self.one_in(6) {
            let mut ordered = other.qualified();
            ordered.fields.extend(self.random.choice(from.qualified().fields));
            step["order_by"] = json!(self.order(&ordered));
        }
        self.option(&mut step, "optional", &json!([true, true, true, true, null]));
        step
    }

    fn nest(&mut self, from: &Set) -> Value {
        let (mut step, ..) = self.pairing("nest", from);
        step["as"] = json!(self.name("l"));
        self.option(&mut step, "expect", &json!(["many-to-many", "many-to-many", "one-to-many", null]));
        self.option(&mut step, "unmatched", &json!(["drop", "drop", "drop", "drop", null]));
        step
    }

    fn join(&mut self, from: &Set) -> Value {
        let (mut step, other, keyed) = self.pairing("join", from);
        let types = json!(["inner", "inner", "left", "left", "right", "right", "full", "full", "semi", "anti", null]);
        self.option(&mut step, "type", &types);
        if step["type"] == "semi" || step["type"] == "anti" {
            return step;
        }
        if !keyed || self.one_in(5) {
            let loose = self.one_in(2);
            let strict = self.any(&["one-to-many", "one-to-many", "many-to-one", "one-to-one"]);
            step["expect"] = json!(if loose { "many-to-many" } else { strict });
        }
        if self.one_in(2) {
            let fields = [from.qualified().fields, other.qualified().fields].concat();
            step["fields"] = json!(self.shape(&Set { fields, ..Set::default() }));
        }
        step
    }

    fn reconcile(&mut self, from: &Set) -> Value {
        self.pairing("reconcile", from).0
    }

    fn split(&mut self, from: &Set) -> Value {
        let rules = json!({ "r1": self.condition(from), "r2": self.condition(from) });
        if self.one_in(2) {
            return json!({ "validate": rules });
        }
        let mut step = json!({ "route": rules });
        self.option(&mut step, "all_matches", &json!([true, null]));
        self.option(&mut step, "unmatched", &json!(["drop", "drop", null]));
        step
    }

    fn sort(&mut self, from: &Set) -> Value {
        let mut step = json!({ "sort": self.order(from) });
        self.option(&mut step, "limit", &json!([1, 2, null]));
        step
    }

    fn dedup(&mut self, from: &Set) -> Value {
        if self.one_in(8) {
            return json!({ "dedup": "all" });
        }
        let mut step = json!({ "dedup": self.several(2, |this| this.value(from)) });
        let order = self.order(from);
        self.option(&mut step, "order_by", &json!([order, null]));
        self.option(&mut step, "nulls", &json!(["same", "same", "distinct", "distinct", null]));
        self.option(&mut step, "strict", &json!([true, null, null, null, null, null]));
        step
    }

    fn flower(&mut self, from: &Set) -> Value {
        let mut step = json!({ "flower": self.any(&[json!("first"), json!("last"), json!(2)]) });
        let (order, condition) = (self.order(from), self.condition(from));
        self.option(&mut step, "order_by", &json!([order, order, null]));
        self.option(&mut step, "where", &json!([condition, null, null]));
        step
    }

    fn group_by(&mut self, from: &Set) -> Entries {
        let mut keys = Entries::new();
        self.several(2, |this| match this.one_in(2) {
            true => this.copy(from, &mut keys),
            false => drop(keys.insert(this.name("v"), json!(this.value(from)))),
        });
        keys
    }

    fn aggregate_step(&mut self, from: &Set) -> Value {
        let mut step = json!({});
        self.maybe_scope(from, &mut step);
        if !self.one_in(if step.get("scope").is_some() { 2 } else { 4 }) {
            step["group_by"] = json!(self.group_by(from));
        }
        let witnessed = step.get("scope").is_none();
        step["aggregate"] = json!(self.entries(|this, entries| match this.random.choice(&from.collections) {
            Some(collection) if this.one_in(2) => this.aggregate(&Set::inside(collection), entries, false),
            _ => this.aggregate(from, entries, witnessed),
        }));
        step
    }

    fn unpivot(&mut self, from: &Set) -> Value {
        let (fields, value) = match (self.field(from, Kind::Tokens), self.field(from, Kind::Tokens)) {
            (Some(a), Some(b)) if self.origins_of(&a) & self.origins_of(&b) == 0 => {
                let name = self.token_name("m", self.origins_of(&a) | self.origins_of(&b));
                ([a, b], name)
            }
            _ => ([self.integer(from), self.integer(from)], self.name("v")),
        };
        json!({ "unpivot": fields, "into": [self.name("v"), value] })
    }

    /// The listed values become field names, so they too say what the fields hold.
    fn pivot(&mut self, from: &Set) -> Value {
        let tokens = self.field(from, Kind::Tokens).unwrap_or_else(|| self.integer(from));
        let prefix = if super::claims::holds_tokens(&tokens) { "m" } else { "v" };
        let names = [(); 2].map(|()| self.token_name(prefix, self.origins_of(&tokens)));
        let field = format!("case when {} then '{}' else '{}' end", self.condition(from), names[0], names[1]);
        let value = self.any(&["sum(once(#))", "sum(#)", "max(#)", "first(#)"]).replace('#', &tokens);
        json!({ "pivot": field, "values": names, "value": value, "group_by": self.group_by(from) })
    }

    /// A `union` or a `merge`, mostly of steps that give each input the same fields.
    fn combine(&mut self, from: &Set) -> Value {
        let mut inputs = self.several(2, Generator::input);
        inputs.insert(0, from.clone());
        let tokens: Vec<_> = inputs.iter().map(|input| self.field(input, Kind::Tokens)).collect();
        let origins: Vec<u32> = tokens.iter().flatten().map(|field| self.origins_of(field)).collect();
        let apart = origins.iter().try_fold(0, |all, next| (all & next == 0).then_some(all | next));
        let name = self.token_name(if apart.is_some() { "m" } else { "v" }, apart.unwrap_or(0));
        let merges = self.one_in(3);
        let mut alike = Vec::new();
        for (input, tokens) in inputs.iter().zip(tokens) {
            let mut step = self.flat_step(input, &name, tokens);
            if merges && !self.one_in(3) {
                let filled = self.insert_step(json!({ "from": step, "filter": "k is not null" }));
                step = self.insert_step(json!({ "from": filled, "dedup": ["k"] }));
            }
            alike.push(step);
        }
        if merges { json!({ "merge": alike, "by": ["k"] }) } else { json!({ "union": alike }) }
    }

    fn subflow(&mut self, from: &Set) -> Value {
        let tokens = self.field(from, Kind::Tokens);
        json!({ "subflow": "part.flow.yaml", "with": { "given": self.flat_step(from, "m", tokens) } })
    }

    /// Adds a step with the fields `k`, `g` and `name`.
    fn flat_step(&mut self, from: &Set, name: &str, tokens: Option<String>) -> String {
        let key = if from.has("k") && self.one_in(2) { "k".to_owned() } else { self.integer(from) };
        let fields = json!({ "k": key, "g": self.text(from), name: tokens.unwrap_or("(0 + 0)".to_owned()) });
        self.insert_step(json!({ "from": from.path, "fields": fields }))
    }
}
