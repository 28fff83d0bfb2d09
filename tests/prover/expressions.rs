//! Random expressions over a set's fields. Each entry's name says what it holds; see `claims`.

use serde_json::{Map, Value, json};

use super::generator::Generator;
use super::sets::{Kind, Set};

pub type Entries = Map<String, Value>;

impl Generator {
    pub fn field(&mut self, set: &Set, kind: Kind) -> Option<String> {
        let constants = if self.one_in(4) { &self.constants[..] } else { &[] };
        let fitting: Vec<_> = set.fields.iter().chain(constants).filter(|field| field.kind == kind).collect();
        let by_step = self.random.choice(fitting.iter().copied().filter(|field| field.by_step).collect::<Vec<_>>());
        by_step.filter(|_| self.random.bool()).or(self.random.choice(fitting)).map(|field| field.path.clone())
    }

    pub fn integer(&mut self, set: &Set) -> String {
        self.field(set, Kind::Integer).or_else(|| self.field(set, Kind::Tokens)).unwrap_or("(0 + 1)".to_owned())
    }

    pub fn text(&mut self, set: &Set) -> String {
        self.field(set, Kind::Text).unwrap_or("lower('X')".to_owned())
    }

    /// Something to group or sort by: mostly a field, sometimes one that has lost or kept its key.
    pub fn value(&mut self, set: &Set) -> String {
        let (number, other, text) = (self.integer(set), self.integer(set), self.text(set));
        match self.random.usize(..22) {
            0 => format!("{number} % 2"),
            1 => format!("coalesce({number}, {})", self.any(&["1", &other])),
            2 => format!("cast({number} as text)"),
            3 => format!("lower({text})"),
            4 => format!("div(6, {number} + 1)"),
            5 => format!("case when {} then {number} {} end", self.test(set), self.any(&["", "else 1"])),
            6 => format!("{}({number}, {other})", self.any(&["nullif", "greatest"])),
            7 => self.field(set, Kind::Tokens).unwrap_or(number),
            8..12 => text,
            _ => number,
        }
    }

    pub fn condition(&mut self, set: &Set) -> String {
        match self.random.usize(..10) {
            0 | 1 => format!("{} and {}", self.test(set), self.test(set)),
            2 => format!("({} or {})", self.test(set), self.test(set)),
            3 => format!("not ({})", self.test(set)),
            4 if !set.collections.is_empty() => {
                let inner = Set::inside(&self.any(&set.collections));
                format!("count({}) > 0", self.integer(&inner))
            }
            _ => self.test(set),
        }
    }

    fn test(&mut self, set: &Set) -> String {
        let (number, other, text) = (self.integer(set), self.integer(set), self.text(set));
        match self.random.usize(..12) {
            0 => format!("{number} = {}", self.random.usize(1..3)),
            1 => format!("{number} {} {other}", self.any(&["=", "<=", "is not distinct from", "is distinct from"])),
            2 => format!("{number} is {}null", self.any(&["", "not ", "not "])),
            3 => format!("{number} {}in ({})", self.any(&["", "not "]), self.any(&["1", "1, 2", "2, 3"])),
            4 => format!("{text} {} 'x'", self.any(&["=", "<>", ">="])),
            5 => format!("coalesce({number}, 1) = 1"),
            6 => format!("div(6, {number} + 1) > 1"),
            7 => format!("{number} {}between 1 and {other}", self.any(&["", "not "])),
            8 => format!("({number} > 1) is {}", self.any(&["true", "not true", "null", "not false"])),
            _ => format!("{number} {}", self.any(&["< 3", "> 1", "<> 2", "> 0"])),
        }
    }

    pub fn order(&mut self, set: &Set) -> Vec<String> {
        self.several(2, |this| format!("{}{}", this.value(set), this.any(&["", "", " desc", " nulls first"])))
    }

    /// A field under a new name.
    pub fn copy(&mut self, set: &Set, entries: &mut Entries) {
        let Some(field) = self.random.choice(&set.fields) else { return };
        let name = match field.kind {
            Kind::Tokens => self.token_name("m", self.origins_of(&field.path)),
            _ if !entries.contains_key("k") && field.kind == Kind::Integer && self.one_in(2) => "k".to_owned(),
            _ => self.name("v"),
        };
        entries.insert(name, json!(field.path));
    }

    /// A field for `derive` or `fields`.
    pub fn entry(&mut self, set: &Set, entries: &mut Entries) {
        match self.random.usize(..10) {
            0..4 if !set.collections.is_empty() => {
                let mut inner = Set::inside(&self.any(&set.collections));
                if self.one_in(4) {
                    inner.fields.extend(self.random.choice(&set.fields).cloned());
                }
                self.aggregate(&inner, entries, false);
            }
            0 | 4 | 5 => self.window(set, entries),
            1 | 6 | 7 => self.tokens_entry(set, entries),
            _ => drop(entries.insert(self.name("v"), json!(self.value(set)))),
        }
    }

    /// Adding tokens is sound only if they come from different fields.
    fn tokens_entry(&mut self, set: &Set, entries: &mut Entries) {
        let (Some(a), Some(b)) = (self.field(set, Kind::Tokens), self.field(set, Kind::Tokens)) else {
            return self.copy(set, entries);
        };
        let (own, theirs) = (self.origins_of(&a), self.origins_of(&b));
        let (origins, value) = match self.random.usize(..5) {
            0 | 1 if own & theirs == 0 => (Some(own | theirs), format!("{a} + {b}")),
            2 if own & theirs == 0 => (Some(own | theirs), format!("coalesce({a}, {b})")),
            3 => (None, format!("each({a}) % 5 * ({} % 3)", self.integer(set))),
            _ => (Some(own), format!("case when {} then {a} end", self.test(set))),
        };
        self.add_entry(entries, origins, value);
    }

    /// `witnessed` if the rows that it runs over can be shown by a step of their own.
    pub fn aggregate(&mut self, set: &Set, entries: &mut Entries, witnessed: bool) {
        let filter = if self.one_in(5) { format!(" filter (where {})", self.test(set)) } else { String::new() };
        let order = if self.one_in(2) { format!(" order by {}", self.order(set).join(", ")) } else { String::new() };
        let Some(tokens) = self.field(set, Kind::Tokens).filter(|_| !self.one_in(4)) else {
            let value = self.plain_aggregate(set, &order);
            return self.add_entry(entries, None, value + &filter);
        };
        let (origins, tokens) = self.perhaps_gathered(set, tokens);
        let value = match self.random.usize(..8) {
            0 | 1 if witnessed => {
                entries.insert(self.token_name("o", origins), json!(format!("sum(once({tokens}))")));
                return;
            }
            0..3 => format!("sum(once({tokens}))"),
            3 | 4 => format!("sum({tokens})"),
            5 => format!("{}({tokens})", self.any(&["min", "max"])),
            _ => format!("{}({tokens}{order})", self.any(&["first", "last"])),
        };
        let name = self.token_name("m", origins);
        if value.starts_with("sum") && self.one_in(2) {
            entries.insert(name.replace('m', "n"), json!(format!("sum(distinct {tokens}){filter}")));
        }
        entries.insert(name, json!(value + &filter));
    }

    /// These tokens or, now and then, an aggregate of a collection's. Gives their origins too.
    fn perhaps_gathered(&mut self, set: &Set, tokens: String) -> (u32, String) {
        let collection = self.random.choice(&set.collections).filter(|_| self.one_in(5));
        match collection.and_then(|collection| self.field(&Set::inside(collection), Kind::Tokens)) {
            Some(inner) => (self.origins_of(&inner), format!("{}({inner})", self.any(&["sum", "max", "first"]))),
            None => (self.origins_of(&tokens), tokens),
        }
    }

    fn plain_aggregate(&mut self, set: &Set, order: &str) -> String {
        let (number, text, mark) = (self.integer(set), self.text(set), self.any(&["once", "each", "each"]));
        match self.random.usize(..9) {
            0 if !set.path.is_empty() => "count(*)".to_owned(),
            1 => format!("count(distinct {})", self.value(set)),
            2 => format!("string_agg({mark}({text}), '-'{order})"),
            3 => format!("string_agg(distinct {text}, '-')"),
            4 => format!("{}({mark}({number}) % 7)", self.any(&["avg", "stddev", "variance"])),
            5 => format!("{}({})", self.any(&["bool_or", "bool_and"]), self.test(set)),
            6 => format!("{}({text})", self.any(&["min", "max", "first", "last"])),
            _ => format!("{}({mark}({number}))", self.any(&["count", "sum"])),
        }
    }

    fn window(&mut self, set: &Set, entries: &mut Entries) {
        let partition = if self.one_in(4) { String::new() } else { format!("partition by {}", self.value(set)) };
        let order = format!("order by {}", self.order(set).join(", "));
        let filter = if self.one_in(4) { format!("filter (where {})", self.test(set)) } else { String::new() };
        let function = self.any(&["sum", "min", "max", "first", "last"]);
        let (origins, value) = match (self.field(set, Kind::Tokens), self.random.usize(..7)) {
            (Some(tokens), 0 | 1) => {
                (Some(self.origins_of(&tokens)), format!("{function}({tokens}) {filter} over ({partition})"))
            }
            (Some(tokens), 2 | 3) => {
                let function = self.any(&["lag", "lead", "fill_down"]);
                (Some(self.origins_of(&tokens)), format!("{function}({tokens}) over ({partition} {order})"))
            }
            (_, 4) => {
                let frame = self.any(&["", "rows 1 preceding", "rows between 1 following and unbounded following"]);
                (None, format!("{function}(each({})) {filter} over ({partition} {order} {frame})", self.integer(set)))
            }
            _ => {
                let function = self.any(&["row_number()", "row_number()", "rank()", "dense_rank()", "count(*)"]);
                (None, format!("{function} over ({partition} {})", self.any(&["", &order])))
            }
        };
        self.add_entry(entries, origins, value);
    }

    fn add_entry(&mut self, entries: &mut Entries, origins: Option<u32>, value: String) {
        let name = match origins {
            Some(origins) => self.token_name("m", origins),
            None => self.name("v"),
        };
        entries.insert(name, json!(value));
    }

    /// The value of `fields`: mostly copies.
    pub fn shape(&mut self, set: &Set) -> Entries {
        let mut entries = Entries::new();
        self.several(3, |this| this.copy(set, &mut entries));
        self.several(
            2,
            |this| if this.one_in(2) { this.entry(set, &mut entries) } else { this.copy(set, &mut entries) },
        );
        entries
    }
}
