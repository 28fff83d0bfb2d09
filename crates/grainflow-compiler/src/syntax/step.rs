//! Steps: one operation each, with the options that belong to it.

use super::parser::{Parser, syntax};
use super::raw::{RawStep, Unmatched};
use super::yaml::{Keys, Node};
use super::{Dedup, Entry, Name, Operation, Order, Pairing, Reading, Shape, Step, Which};
use crate::diagnostic::{Span, Spanned};

/// A step's keys, and the one among them that names its operation.
struct Written<'n> {
    raw: RawStep,
    keys: Keys<'n>,
    operation: &'static str,
    key: Span,
}

impl Parser<'_> {
    pub fn step(&mut self, name: &Name, node: &Node) -> Option<Step> {
        let (raw, keys) = self.keys::<RawStep>(node, "a step")?;
        let operations = operations(&raw, &keys);
        let (operation, key, value) = match operations[..] {
            [only] => only,
            [] if keys.misspelt => return None,
            [] => {
                let error = syntax(format!("the step `{}` has no operation", name.text)).label(name.span, "");
                return self.fail(error.help(operation_meant(&raw, &keys)));
            }
            [(first, first_key, _), (second, second_key, _), ..] => {
                let error = syntax(format!("a step has one operation, and this has `{first}` and `{second}`"));
                let error = error.label(second_key, "the second").label(first_key, "the first");
                return self
                    .fail(error.help(format!("move `{second}` to a step of its own, with `from: {}`", name.text)));
            }
        };
        let written = Written { raw, keys, operation, key };
        let Written { raw, keys, .. } = &written;
        let mut reading =
            Reading { name: name.clone(), body: node.span, from: None, keep_empty: false, shape: Shape::Whole };
        if !matches!(operation, "union" | "merge" | "subflow") {
            reading.from = keys.take(&raw.from).and_then(|from| self.path(from));
            reading.keep_empty = self.flag(keys, &raw.keep_empty);
        }
        reading.shape = self.shape(keys.take(&raw.fields), keys.take(&raw.except));
        let is_scoped = matches!(operation, "flower" | "aggregate" | "filter" | "sort" | "dedup");
        let scope = is_scoped.then(|| self.path(keys.take(&raw.scope)?)).flatten();
        let parsed = self.operation(&written, value);
        self.refuse_rest(keys, &format!("a step with `{operation}`"), home_of);
        Some(Step { reading, scope, operation: parsed? })
    }

    pub fn shape(&mut self, fields: Option<&Node>, except: Option<&Node>) -> Shape {
        match (fields, except) {
            (None, None) => Shape::Whole,
            (Some(fields), None) => {
                self.refuse_empty(fields);
                Shape::Fields(self.fields(fields))
            }
            (None, Some(except)) => Shape::Except(self.list(except, Self::path)),
            (Some(fields), Some(except)) => {
                let error =
                    syntax("`fields` and `except` cannot stand together").label(except.span, "").label(fields.span, "");
                self.report(error.help("list the fields to keep, or those to drop"));
                Shape::Whole
            }
        }
    }

    /// Takes each of the operation's options before it gives up on any, so that none is left over.
    fn operation(&mut self, written: &Written<'_>, value: &Node) -> Option<Operation> {
        let Written { raw, keys, .. } = written;
        Some(match written.operation {
            "derive" => Operation::Derive(self.rules(value)),
            "validate" => Operation::Validate(self.rules(value)),
            "filter" => Operation::Filter(self.expression(value)?),
            "union" => Operation::Union(self.filled_list(value, Self::path)),
            "lookup" => {
                let (order_by, optional) = (self.order_by(written), self.flag(keys, &raw.optional));
                Operation::Lookup { pairing: self.pairing(written, value)?, order_by, optional }
            }
            "nest" => {
                let (name, drop_unmatched) =
                    (keys.take(&raw.name).and_then(|name| self.declared(name)), self.drops_unmatched(written));
                Operation::Nest { pairing: self.pairing(written, value)?, name, drop_unmatched }
            }
            "join" => {
                let kind = self.value(keys, &raw.ty);
                Operation::Join { pairing: self.pairing(written, value)?, kind }
            }
            "reconcile" => Operation::Reconcile(self.pairing(written, value)?),
            "route" => self.route(written, value),
            "sort" => {
                let order = keys.take(&raw.sort).map(|order| self.orders(order)).unwrap_or_default();
                if keys.place(&raw.limit).is_none() {
                    self.refuse_empty(value);
                }
                Operation::Sort { order, limit: self.value(keys, &raw.limit) }
            }
            "dedup" => Operation::Dedup(self.dedup(written, value)),
            "flower" => {
                let (order_by, condition) =
                    (self.order_by(written), keys.take(&raw.condition).and_then(|node| self.expression(node)));
                Operation::Flower { which: self.which(value)?, order_by, condition }
            }
            "aggregate" => self.aggregate(written, value),
            "merge" => {
                let inputs = self.filled_list(value, Self::path);
                let by = self.required(keys, &raw.by, written.key, "by: [id]")?;
                Operation::Merge { inputs, by: self.names(by).value }
            }
            "unpivot" => self.unpivot(written, value)?,
            "pivot" => self.pivot(written, value)?,
            "subflow" => self.subflow(value, keys.take(&raw.with))?,
            _ => Operation::Shape,
        })
    }

    fn rules(&mut self, node: &Node) -> Vec<Entry> {
        self.refuse_empty(node);
        self.named_entries(node)
    }

    fn order_by(&mut self, written: &Written<'_>) -> Vec<Order> {
        written.keys.take(&written.raw.order_by).map(|node| self.orders(node)).unwrap_or_default()
    }

    fn group_by(&mut self, written: &Written<'_>) -> Vec<Entry> {
        written.keys.take(&written.raw.group_by).map(|node| self.fields(node)).unwrap_or_default()
    }

    fn drops_unmatched(&mut self, written: &Written<'_>) -> bool {
        self.value(&written.keys, &written.raw.unmatched) == Some(Unmatched::Drop)
    }

    fn pairing(&mut self, written: &Written<'_>, set: &Node) -> Option<Pairing> {
        let Written { raw, keys, .. } = written;
        let expect = if written.operation == "reconcile" { None } else { self.option(keys, &raw.expect) };
        let set = self.path(set);
        let on = self.required(keys, &raw.on, written.key, "on: [id]")?;
        let on = Spanned { value: self.list(on, Self::reference), span: on.span };
        Some(Pairing { set: set?, on, expect })
    }

    fn route(&mut self, written: &Written<'_>, node: &Node) -> Operation {
        let rules = self.rules(node);
        for rule in rules.iter().filter(|rule| rule.name.means("other")) {
            let error = syntax("`other` is the output for records that no rule takes").label(rule.name.span, "");
            self.report(error.help("remove this rule, or rename it"));
        }
        let all_matches = self.flag(&written.keys, &written.raw.all_matches);
        Operation::Route { rules, all_matches, drop_unmatched: self.drops_unmatched(written) }
    }

    fn dedup(&mut self, written: &Written<'_>, node: &Node) -> Dedup {
        let Written { raw, keys, .. } = written;
        let fields = (node.scalar() != Some("all")).then(|| self.filled_list(node, Self::reference));
        let nulls = self.value(keys, &raw.nulls);
        Dedup { fields, order_by: self.order_by(written), nulls, strict: self.flag(keys, &raw.strict), span: node.span }
    }

    fn which(&mut self, node: &Node) -> Option<Which> {
        match self.text(node)? {
            "first" => Some(Which::Nth(1)),
            "last" => Some(Which::Last),
            other => match other.parse::<i64>() {
                Ok(place @ 1..) => Some(Which::Nth(place.unsigned_abs())),
                _ => self.fail(syntax("`flower` takes `first`, `last` or a place from 1").label(node.span, "")),
            },
        }
    }

    fn aggregate(&mut self, written: &Written<'_>, node: &Node) -> Operation {
        let group_by = self.group_by(written);
        if written.keys.place(&written.raw.group_by).is_none_or(|_| group_by.is_empty()) {
            self.refuse_empty(node);
        }
        let values = self.named_entries(node);
        self.distinct(group_by.iter().chain(&values).map(|entry| &entry.name));
        Operation::Aggregate { values, group_by }
    }

    fn unpivot(&mut self, written: &Written<'_>, node: &Node) -> Option<Operation> {
        let fields = self.filled_list(node, Self::path);
        let into = self.required(&written.keys, &written.raw.into, written.key, "into: [name, value]")?;
        let [name, value] = into.items() else {
            let error = syntax("`into` takes two names").label(into.span, "");
            return self
                .fail(error.help("write `into: [name, value]`: one for the field's name, and one for its value"));
        };
        let (name, value) = self.declared(name).zip(self.declared(value))?;
        self.distinct([&name, &value]);
        Some(Operation::Unpivot { fields, name, value })
    }

    fn pivot(&mut self, written: &Written<'_>, node: &Node) -> Option<Operation> {
        let Written { raw, keys, .. } = written;
        let (field, group_by) = (self.reference(node), self.group_by(written));
        let values = self
            .required(keys, &raw.values, written.key, "values: [north, south]")
            .map(|node| self.filled_list(node, Self::declared));
        let value =
            self.required(keys, &raw.value, written.key, "value: sum(amount)").and_then(|node| self.expression(node));
        self.distinct(group_by.iter().map(|entry| &entry.name).chain(values.iter().flatten()));
        let values = values?.into_iter().map(|name| Spanned { value: name.text, span: name.span }).collect();
        Some(Operation::Pivot { field: field?, values, value: value?, group_by })
    }
}

/// The operations that a step names, each with its key and its value, in the order of the text.
fn operations<'n>(raw: &RawStep, keys: &Keys<'n>) -> Vec<(&'static str, Span, &'n Node)> {
    macro_rules! written {
        ($($name:ident)*) => { [$(keys.place(&raw.$name).zip(keys.take(&raw.$name)).map(|(key, value)| (stringify!($name), key, value))),*].into_iter().flatten() };
    }
    let mut operations: Vec<_> = written!(derive lookup nest filter route validate sort dedup flower aggregate join union merge reconcile unpivot pivot subflow).collect();
    operations.sort_by_key(|(_, key, _)| *key);
    if operations.is_empty() {
        // A `limit` alone keeps the records' own order.
        operations.extend(written!(limit).map(|(_, key, value)| ("sort", key, value)));
    }
    if operations.is_empty() {
        operations.extend(written!(fields except).take(1));
    }
    operations
}

fn operation_meant(raw: &RawStep, keys: &Keys<'_>) -> &'static str {
    match (keys.place(&raw.condition), keys.place(&raw.order_by), keys.place(&raw.group_by)) {
        (Some(_), ..) => "to drop records, write `filter` for `where`",
        (_, Some(_), _) => "to order the records, write `sort` for `order_by`",
        (.., Some(_)) => "add what to compute for each group, as in `aggregate: {n: count(*)}`",
        _ => "add one, such as `filter`, `derive`, `lookup`, `join`, `aggregate` or `fields`",
    }
}

fn home_of(option: &str) -> Option<&'static str> {
    Some(match option {
        "from" | "keep_empty" => "`union` and `merge` list all their inputs, and a subflow takes them from `with`",
        "scope" => "`scope` goes with `flower`, `aggregate`, `filter`, `sort` or `dedup`",
        "on" => "`on` goes with `join`, `lookup`, `nest` or `reconcile`; `merge` takes `by`",
        "by" => "`by` goes with `merge`; other steps take `on`, `group_by` or `order_by`",
        "type" => "`type` goes with `join`; a `lookup` that may find nothing says `optional: true`",
        "optional" => "`optional` goes with `lookup`; a join that may find nothing says `type: left`",
        "expect" => "`expect` goes with `join`, `lookup` or `nest`",
        "order_by" => "`order_by` goes with `flower`, `dedup` or `lookup`; to order the records, add a `sort` step",
        "where" => "`where` goes with `flower`; to drop records, add a `filter` step",
        "limit" => "`limit` goes with `sort`, or in a step of its own",
        "group_by" => "`group_by` goes with `aggregate` or `pivot`",
        "unmatched" => "`unmatched` goes with `nest` or `route`; a join drops records with `type: inner`",
        _ => return None,
    })
}
