//! Mutated copybooks and data must give rows or a failure, and never a panic.
//!
//! `GRAINFLOW_FUZZ_SECONDS` makes it run that long, and `GRAINFLOW_FUZZ_SEED` starts it elsewhere.

use std::time::{Duration, Instant};

use fastrand::Rng;
use grainflow_types::{Content, Framing, Match, StageColumn, StageTable, Type};

use super::data::NESTED;
use super::{ebcdic, plan, rows};
use crate::cobol::copybook::Copybook;

const QUICK_ROUNDS: u64 = 2000;

const COPYBOOKS: [&str; 4] = [
    NESTED,
    "000100 01  ORDER.                                                       ORDER001\n      * A comment.\n\
     000200     05 ID PIC S9(4) COMP.\n000300     05 NOTE PIC X(4) VALUE 'A.\n      -    'B'.\n\t88 NEW VALUE 1 THRU 3.\n\
     000400     05 TOTAL REDEFINES NOTE PIC S9(5)V99 COMP-3.\n000500     05 RATE PIC -Z9.99 .\n\x1a",
    "01 A. 05 N PIC 9 COMP-3. 05 T OCCURS 3 DEPENDING N . 10 FILLER . 15 V PIC S99PP SIGN LEADING SEPARATE .
     01 B. 05 G OCCURS 2 INDEXED BY I . 10 W PIC SVP9 OCCURS 2 . 05 E PIC $$,$$9.99CR BLANK WHEN ZERO .",
    "05 BODY PIC X(9). 05 L REDEFINES BODY . 10 N PIC S9(4) BINARY . 10 É PIC 9 OCCURS 0 TO 7 DEPENDING ON N IN L .
     05 BIG PIC S9(36)V99 COMP-3 . 05 WIDE PIC 9(18) COMP-5 .",
];

const SPLINTERS: [&str; 22] = [
    ".",
    " ",
    "\n",
    "\t",
    "(",
    ")",
    "'",
    "*",
    "-",
    "0",
    "9",
    "V",
    "P",
    "S",
    "é",
    "(38)",
    "(99999999999)",
    " 01 ",
    " 49 ",
    " OCCURS 5 ",
    " DEPENDING ON N ",
    " REDEFINES N ",
];

#[test]
fn mutations_never_panic() {
    let setting = |name| std::env::var(name).ok().map(|text: String| text.parse::<u64>().unwrap());
    let end = Instant::now() + Duration::from_secs(setting("GRAINFLOW_FUZZ_SECONDS").unwrap_or(0));
    let first = setting("GRAINFLOW_FUZZ_SEED").unwrap_or(0);
    let (mut rounds, mut parsed, mut with_rows) = (0, 0, 0);
    while rounds < QUICK_ROUNDS || Instant::now() < end {
        let seed = first + rounds;
        let outcome = std::panic::catch_unwind(|| round(&mut Rng::with_seed(seed)));
        let count = outcome.unwrap_or_else(|_| panic!("GRAINFLOW_FUZZ_SEED={seed} fails"));
        rounds += 1;
        parsed += u64::from(count.is_some());
        with_rows += u64::from(count.is_some_and(|count| count > 0));
    }
    println!("{rounds} copybooks, of which {parsed} parsed and {with_rows} gave rows");
    assert!(
        parsed < rounds && with_rows > rounds / 50,
        "the mutations no longer reach both the parser and the decoder"
    );
}

/// The number of rows, if the copybook parsed.
fn round(random: &mut Rng) -> Option<usize> {
    let mut text = pick(random, &COPYBOOKS).to_owned();
    for _ in 0..random.usize(..4) {
        text = mutated(&text, random);
    }
    let framing = pick(random, &[Framing::Fixed, Framing::None, Framing::Rdw, Framing::RdwLittle]);
    let mut plan = plan(&text, framing).ok()?;
    let size = Copybook::parse(&text).ok()?.size();
    if size > 10_000 {
        return Some(0);
    }
    // Rejecting records lets the reader go on past a fault.
    let raw = StageColumn { name: "_raw".into(), ty: Type::Text, content: Content::Raw };
    plan.rejected =
        Some(StageTable { name: "rejected".into(), node: Vec::new(), columns: vec![raw], ..StageTable::default() });
    plan.source.options.encoding = pick(random, &[None, None, Some("utf-8"), Some("cp875")]).map(str::to_owned);
    if let Some(field) = plan.source.layout.fields.first().filter(|_| random.usize(..8) == 0) {
        plan.source.options.ignore.push(Match::Places(vec![(field.name.clone(), "2".into())]));
    }
    Some(rows(&plan, &data(framing, size, random)).map_or(0, |rows| rows.len()))
}

fn mutated(text: &str, random: &mut Rng) -> String {
    let donor = pick(random, &COPYBOOKS);
    let (separator, addition) = match random.usize(..4) {
        0 => ("", String::new()),
        1 => ("", pick(random, &SPLINTERS).to_owned()),
        2 => (" ", pick(random, &donor.split(' ').collect::<Vec<_>>()).to_owned()),
        _ => (".", pick(random, &donor.split('.').collect::<Vec<_>>()).to_owned()),
    };
    let mut pieces: Vec<_> = text.split(separator).collect();
    let start = random.usize(..pieces.len());
    pieces.splice(start..start + random.usize(..2), [addition.as_str()]);
    pieces.join(separator)
}

fn data(framing: Framing, size: usize, random: &mut Rng) -> Vec<u8> {
    static LIKELY: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| ebcdic("000111222 9J.-<00 00 1C 2D 99>"));
    let mut bytes = Vec::new();
    for _ in 0..=random.usize(..6) {
        let length = if framing == Framing::Fixed || random.usize(..2) == 0 { size } else { random.usize(..size + 3) };
        match framing {
            Framing::Rdw => bytes.extend([(length as u16 + 4).to_be_bytes(), [0, 0]].concat()),
            Framing::RdwLittle => bytes.extend([[0, 0], (length as u16).to_le_bytes()].concat()),
            Framing::Fixed | Framing::None => {}
        }
        let (usual, noise) = (pick(random, &LIKELY), random.usize(..8));
        bytes.extend((0..length).map(|_| match random.usize(..8) {
            0 if noise > 5 => random.u8(..),
            draw if draw < noise => pick(random, &LIKELY),
            _ => usual,
        }));
    }
    bytes
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
