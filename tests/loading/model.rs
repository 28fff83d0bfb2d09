//! After any sequence of batches, `upsert` and `sync` leave what a simple model says, and
//! repeating a run changes no row.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Loader;

const BATCHES: usize = 5;

/// One of the ways to declare the same three tables.
#[derive(Debug, Clone, Copy)]
struct Shape {
    syncs: bool,
    versioned: bool,
    deletes: bool,
    stock_has_id: bool,
    lots_have_key: bool,
    lots_have_id: bool,
}

#[derive(Debug, Clone)]
struct Record {
    sku: String,
    rev: u8,
    note: Option<&'static str>,
    is_deletion: bool,
    lots: Vec<Lot>,
}

#[derive(Debug, Clone)]
struct Lot {
    name: &'static str,
    size: Option<u8>,
    marks: Vec<&'static str>,
}

#[test]
fn upsert_and_sync_agree_with_the_model() {
    let seeds = std::env::var("GRAINFLOW_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        for db in Loader::all() {
            let mut rng = Rng::with_seed(seed);
            let shape = Shape::numbered(seed);
            shape.declare(&db);
            let mut model = BTreeMap::new();
            let mut ids = Ids::default();
            for _ in 0..BATCHES {
                let batch = shape.batch(&mut rng, &model);
                println!("seed {seed}, {shape:?}: {batch:?}");
                let records: Value = batch.iter().map(Record::to_json).collect();
                db.load(records.clone());
                shape.apply(&mut model, batch);
                shape.compare(&db, &model);
                if shape.stock_has_id {
                    ids.follow(&db);
                }
                let before = db.contents();
                let again = db.load(records);
                assert_eq!(db.contents(), before);
                for table in again.0.iter().flat_map(|summary| summary["tables"].as_array().unwrap()) {
                    assert_eq!([&table["inserted"], &table["updated"], &table["deleted"]], [0; 3], "{table}");
                }
            }
        }
    }
}

impl Shape {
    /// Any 64 seeds in a row give every shape.
    fn numbered(seed: u64) -> Shape {
        let bits = seed * 23 + 30;
        let [syncs, versioned, deletes, stock_has_id, lots_have_key, lots_have_id] =
            [0, 1, 2, 3, 4, 5].map(|bit| (bits >> bit) & 1 == 1);
        Shape { syncs, versioned, deletes, stock_has_id, lots_have_key, lots_have_id: lots_have_id || !lots_have_key }
    }

    fn declare(self, db: &Loader) {
        let given = |keys: &[(bool, &str)]| {
            keys.iter().filter(|(is, _)| *is).map(|(_, key)| format!("{key}, ")).collect::<String>()
        };
        let stock = given(&[
            (self.syncs, "mode: sync, allow_deletes: true"),
            (!self.syncs, "mode: upsert"),
            (self.versioned, "version: rev"),
            (self.deletes, "delete_when: qty = 0"),
            (self.stock_has_id, "id: stock_id"),
        ]);
        let lots = given(&[(self.lots_have_key, "key: [lot]"), (self.lots_have_id, "id: lot_id")]);
        db.targets(&[
            &format!("stock: {{ from: feed, key: [sku], {stock}fields: [sku, rev, note] }}"),
            &format!("lots: {{ from: feed.lots, parent: stock, {lots}fields: [lot, size] }}"),
            "marks: { from: feed.lots.marks, parent: lots }",
        ]);
    }

    /// Few values, and records that are often nearly the stored ones, so that every case comes up.
    fn batch(self, rng: &mut Rng, model: &BTreeMap<String, Record>) -> Vec<Record> {
        let mut skus = ["a", "A", "b", "c", "", "d'"];
        rng.shuffle(&mut skus);
        let count = rng.usize(0..=skus.len());
        let record = |sku: &&str| {
            let lots = match model.get(*sku).filter(|_| rng.bool()) {
                Some(stored) => stored.lots.iter().cloned().map(|lot| lot.nudged(rng)).collect(),
                None => self.lots(rng),
            };
            let note = rng.choice([None, Some("x"), Some("X")]).unwrap();
            Record {
                sku: (*sku).to_owned(),
                rev: rng.u8(1..4),
                note,
                is_deletion: self.deletes && rng.u8(..4) == 0,
                lots,
            }
        };
        skus[..count].iter().map(record).collect()
    }

    fn lots(self, rng: &mut Rng) -> Vec<Lot> {
        let mut names = if self.lots_have_key { ["p", "q", "r"] } else { ["p", "p", "q"] };
        rng.shuffle(&mut names);
        let count = rng.usize(0..=names.len());
        names[..count].iter().map(|name| Lot { name, size: None, marks: vec!["m"] }.nudged(rng).nudged(rng)).collect()
    }

    fn apply(self, model: &mut BTreeMap<String, Record>, batch: Vec<Record>) {
        if self.syncs {
            model.retain(|sku, _| batch.iter().any(|record| record.sku == *sku));
        }
        for record in batch {
            if self.versioned && model.get(&record.sku).is_some_and(|stored| record.rev < stored.rev) {
                continue;
            }
            if record.is_deletion {
                model.remove(&record.sku);
            } else {
                model.insert(record.sku.clone(), record);
            }
        }
    }

    fn compare(self, db: &Loader, model: &BTreeMap<String, Record>) {
        let (mut stock, mut lots, mut marks) = (Vec::new(), Vec::new(), Vec::new());
        for Record { sku, rev, note, lots: own, .. } in model.values() {
            stock.push(format!("{sku} | {rev} | {}", note.unwrap_or("NULL")));
            for lot in own {
                let row =
                    format!("{sku} | {} | {}", lot.name, lot.size.map_or("NULL".to_owned(), |size| size.to_string()));
                marks.extend(lot.marks.iter().map(|mark| format!("{row} | {mark}")));
                lots.push(row);
            }
        }
        let to_stock = if self.stock_has_id { "stock_id" } else { "sku" };
        let to_lots = if self.lots_have_id { "lot_id".to_owned() } else { format!("{to_stock}, lot") };
        let with_stock = format!("left join stock using ({to_stock})");
        for (query, rows) in [
            ("select sku, rev, note from stock".to_owned(), stock),
            (format!("select stock.sku, lot, size from lots {with_stock}"), lots),
            (
                format!(
                    "select stock.sku, lots.lot, size, value from marks left join lots using ({to_lots}) {with_stock}"
                ),
                marks,
            ),
        ] {
            db.holds(&query, &rows.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

impl Lot {
    fn nudged(mut self, rng: &mut Rng) -> Lot {
        match rng.u8(..6) {
            0 => self.size = rng.choice([None, Some(1), Some(2)]).unwrap(),
            1 => self.marks.push(rng.choice(["m", "n"]).unwrap()),
            2 => drop(self.marks.pop()),
            _ => {}
        }
        self
    }
}

impl Record {
    fn to_json(&self) -> Value {
        let lots: Value =
            self.lots.iter().map(|lot| json!({"lot": lot.name, "size": lot.size, "marks": lot.marks})).collect();
        json!({"sku": self.sku, "rev": self.rev, "note": self.note, "qty": u8::from(!self.is_deletion), "lots": lots})
    }
}

/// Asserts that a row keeps its id, and that a new row's is higher than any before it.
#[derive(Default)]
struct Ids {
    by_sku: BTreeMap<String, u64>,
    highest: u64,
}

impl Ids {
    fn follow(&mut self, db: &Loader) {
        let pair = |row: &String| row.split_once(" | ").map(|(id, sku)| (sku.to_owned(), id.parse().unwrap())).unwrap();
        let now: BTreeMap<String, u64> = db.rows("select stock_id, sku from stock").iter().map(pair).collect();
        for (sku, id) in &now {
            assert!(self.by_sku.get(sku).map_or(*id > self.highest, |earlier| earlier == id), "{sku} has the id {id}");
        }
        self.highest = now.values().copied().fold(self.highest, u64::max);
        self.by_sku = now;
    }
}
