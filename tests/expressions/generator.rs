//! Random well-typed expressions, and the awkward values that they are computed over.

use grainflow_types::{Type, Value, read_value};

use super::engines::Column;

pub const ROWS: usize = 16;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }

    fn choice(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split(';').map(str::trim).collect::<Vec<_>>())
    }
}

/// The seeds to try: a few, or `GRAINFLOW_TEST_ROUNDS` of them from `GRAINFLOW_TEST_SEED` on.
pub fn seeds(few: u64) -> std::ops::Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("GRAINFLOW_TEST_SEED").unwrap_or(1);
    first..first + setting("GRAINFLOW_TEST_ROUNDS").unwrap_or(few)
}

#[rustfmt::skip]
pub const TEXTS: &[&str] = &[
    "", " ", "a", "A", "abc", "aab", "abab", "a,b,,d", "a b  c ", "it's", "''", "say \"hi\"", "\\", "a\\", "\\\\n", "\\%", "%", "a%", "_",
    "%a_", "[a]", "a*?", "é", "É", "straße", "İıiI", "Жук", "ΟΔΟΣ", "añ😀z", "日本語", "a\nb", "\r\n", "a\r", "\t", "\u{1}", "\u{a0}",
    "{0}", "$1", "$$", ":name", "?", "--", "/* x", ";", "null", "NULL", "error[io]: x", "\n.quit\n", "\\q", "~\n^", "\u{2028}",
    "Dr. Ann B. van Dam Jr.", "Smith,  John A., PhD", "Mr Li",
];

#[rustfmt::skip]
const SPELLINGS: &[&str] = &[
    "0", "-0", "+7", " 12 ", "\t5\n", "007", "12abc", "1 2", "2.75", "-2.675", "1.005", ".5", "5.", ".", "-", "+-1", "1e3", "1E-2", "1e", "-1.5e+2",
    "1e999", "1e-999", "0e999", "1e0001", "0x1F", "1_000", "1,5", "NaN", "inf", "٣", "9223372036854775807", "9223372036854775808",
    "-9223372036854775808", "-9223372036854775809", "999999.995", "123456789012345.675", "0.00000000000000000000005", "0.4999999999999999999",
    "true", "T", " no ", "off", "tru", "1", "2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2024-04-31", "2024-13-01", "2024-1-5",
    " 2024-01-31 ", "0000-01-01", "0001-01-01", "9999-12-31", "now", "today", "20240131", "31/01/2024", "3/1/2024", "2024-01-31 10:00",
    "2024-01-31T10:00:00", "2024-01-31 10:00:00.120", "2024-01-31 23:59:59.9999999", "2024-01-31 10:00:00.1234560", "2024-01-31 24:00:00",
    "2024-01-31 10:00:60", "2024-01-31T10:00:00Z", "2024-01-31 00:30:00+01:00", "2024-01-31 23:30-0530", "2024-01-31 10:00:00+00",
    "2024-01-31 10:00:00+16", "0001-01-01 00:00:00+01", "9999-12-31 23:00:00-05", "2024-01-31 10", "2024-01-31T", "2024-01-31Z", "2024-01-31 10:00:00.",
    "5 Jan 2024", "05 march 24", "2024366", "2023366", "1/2/2024 12:05 am",
];

const INTEGERS: &str = "0 1 -1 2 3 -3 5 7 10 -12 100 365 32767 2147483647 -2147483648 4294967296 3037000500 9007199254740993 \
                        9223372036854775807 -9223372036854775808 4611686018427387904";
const SMALL: &str = "0 1 1 2 2 3 4 7 -1 -2 -5 12";
const MONEY: &str = "0.00 0.01 -0.01 0.10 0.50 -0.50 1.00 1.05 2.50 -2.55 19.99 100.00 99999999.99 -99999999.99";
const RATES: &str =
    "0.0000 0.0001 0.1250 -0.0050 1.0050 2.6750 -1.5000 0.3333 12345678901234.5678 -99999999999999.9999";
const FLOATS: &str = "0e0 1e0 -1e0 5e-1 -2.5e0 1e-1 2.675e0 -1.005e0 3e0 1.25e2 1e-5 1e15 1.5e18 -9.5e18 1e300 -1e300 1e-300 1.2345678e6";
const DATES: &str = "2024-01-31 2024-02-29 2023-02-28 2023-12-31 2021-01-03 2020-12-31 2024-03-31 1970-01-01 1969-12-31 2000-01-01 \
                     1900-03-01 1582-10-10 0001-01-01 0001-02-03 9999-12-31 9999-11-30";
const CLOCKS: &str =
    "00:00:00 00:00:00 10:00:00 12:30:45 23:59:59 23:59:59.999999 00:00:00.000001 13:05:09.5 07:08:09.1205";

/// `X` stands for an expression of the kind with that letter; see [`expression`].
const FORMS: &[(char, &str)] = &[
    (
        'I',
        "§I + §I; §I - §I; §I * §I; §i * §i + §I; -(§I); div(§I, §I); §I % §I; abs(§I); sign(§N); floor(§I); length(§T); \
           strpos(§T, §T); cast(§N as integer); try_cast(§N as integer); cast(§S as integer); try_cast(§S as integer); cast(§B as integer); \
           §D - §D; extract(§u from §D); extract(§u from §M); extract(hour from §M); extract(minute from §M); extract(epoch from §D)",
    ),
    (
        'E',
        "§E + §E; §E - §I; §I + §E; §E * §E; §E * §I; -(§E); §E % §E; §I % §E; div(§E, §E); abs(§E); floor(§E); ceil(§E); round(§N); \
           round(§N, §p); round(§I / §E, 2); cast(§N as §e); try_cast(§N as §e); cast(§S as §e); try_cast(§S as §e); coalesce(§E, §I); \
           greatest(§E, §I, §E); extract(second from §M)",
    ),
    (
        'F',
        "§F + §N; §N - §F; §F * §N; §N / §N; §I / §I; -(§F); abs(§F); floor(§F); ceil(§F); sqrt(§N); power(§N, §i); power(§N, §N); \
           cast(§N as float); try_cast(§S as float); cast(§S as float); least(§F, §E); extract(epoch from §M)",
    ),
    (
        'T',
        "§T || §T; §T || §I; §E || §T; concat(§T, §E, §B); concat_ws(§T, §T, §D, §T); substr(§T, §i); substr(§T, §i, §i); substr(§T, §I, §I); \
           left(§T, §I); right(§T, §I); left(§T, §i); right(§T, §i); split_part(§T, §T, §i); split_part(§T, ',', §i); split_part(§T, 'a', 1); \
           trim(§T); trim(§T, §T); ltrim(§T, §T); rtrim(§T); replace(§T, §T, §T); lpad(§T, §i); lpad(§T, §i, §T); rpad(§T, §i, §T); \
           upper(§T); lower(§T); cast(§I as text); cast(§E as text); cast(§B as text); cast(§D as text); cast(§M as text); cast(f1 as text); \
           regexp_extract(§T, '§r'); regexp_replace(§T, '§r', §T); regexp_replace(§T, '§r', '<\\&>', 'g'); regexp_replace(§T, '§r', '\\1', 'gi'); \
           format_date(§M, '§f§f§f'); format_date(§D, '§f §f'); name_part(§T, '§n')",
    ),
    (
        'B',
        "§N §c §N; §I §c §I; §E §c §E; §T §c §T; §D §c §D; §M §c §M; §D §c §M; §B §c §B; §B and §B; §B or §B; §B and §B and §B or §B; not §B; \
           §N is null; §T is not null; §B is true; §B is not true; §B is false; §N is distinct from §N; §T is not distinct from §T; \
           §N between §N and §N; §T not between §T and §T; §I in (§I, §I, §E); §T not in (§T, §T); §T like §T; §T not ilike §T; \
           §T like §T escape 'a'; §T like §T escape '%'; §T like §T escape ''; regexp_like(§T, '§r'); regexp_like(§T, '§r', 'i'); \
           try_cast(§S as boolean); cast(§I as boolean)",
    ),
    (
        'D',
        "§D + §i; §D - §I; §I + §D; cast(§M as date); try_cast(§S as date); cast(§S as date); parse_date(§S, '%d/%m/%Y'); \
           parse_date(§S, '%Y%m%d'); parse_date(§S, '%e %b %Y'); parse_date(§S, '%d %B %y'); parse_date(§S, '%Y%j'); \
           parse_date(format_date(§D, '%a %-d.%m.%Y'), '%a %d.%m.%Y')",
    ),
    (
        'M',
        "§M + interval '§v'; §M - interval '§v'; §D + interval '§v'; date_trunc('§t', §M); date_trunc('§t', §D); cast(§D as timestamptz); \
           cast(§M as timestamp); try_cast(§S as timestamp); try_cast(§S as timestamptz); cast(§S as timestamptz); coalesce(§D, §M); \
           parse_date(§S, '%FT%T%z'); parse_date(§S, '%F %T%.f'); parse_date(§S, '%m/%d/%Y %I:%M %p')",
    ),
];

/// The forms that every kind has, with `§?` for that kind.
const CHOICES: &str = "case when §B then §? else §? end; case when §B then §? when §B then §? end; coalesce(§?, §?); nullif(§?, §?); \
                       greatest(§?, §?); least(§?, §?, §?)";

pub fn columns(random: &mut Random) -> Vec<Column> {
    let decimal = |precision, scale| Type::Decimal { precision, scale };
    let names = [
        (["i1", "i2"], Type::Integer, 'I'),
        (["n1", "n2"], Type::Integer, 'i'),
        (["m1", "m2"], decimal(10, 2), 'E'),
        (["r1", "r2"], decimal(18, 4), 'R'),
        (["f1", "f2"], Type::Float, 'F'),
        (["t1", "t2"], Type::Text, 'T'),
        (["s1", "s2"], Type::Text, 'S'),
        (["b1", "b2"], Type::Boolean, 'B'),
        (["d1", "d2"], Type::Date, 'D'),
        (["ts1", "ts2"], Type::Timestamp, 'M'),
        (["tz1", "tz2"], Type::TimestampTz, 'M'),
    ];
    let mut columns = Vec::new();
    for (names, ty, kind) in names {
        for name in names {
            let value = |_| match spelling(random, kind) {
                _ if random.below(8) == 0 => Value::Null,
                text if ty == Type::Text => Value::Text(text),
                text => read_value(&text, ty).unwrap(),
            };
            columns.push(Column { name, ty, values: (0..ROWS).map(value).collect() });
        }
    }
    columns
}

fn spelling(random: &mut Random, kind: char) -> String {
    match kind {
        'T' => random.pick(TEXTS),
        'S' => random.pick(SPELLINGS),
        'M' => return format!("{} {}", random.word(DATES), random.word(CLOCKS)),
        'I' => random.word(INTEGERS),
        'i' => random.word(SMALL),
        'E' => random.word(MONEY),
        'R' => random.word(RATES),
        'F' => random.word(FLOATS),
        'D' => random.word(DATES),
        _ => random.word("true false"),
    }
    .to_owned()
}

/// An expression of a kind: `I`nteger, `E`xact decimal, `F`loat, any `N`umber, `T`ext, a text that `S`pells
/// something, `B`oolean, `D`ate or `M`oment. Small letters stand for words of the language, and `i` for a small integer.
pub fn expression(random: &mut Random, kind: char, depth: usize) -> String {
    let words = match kind {
        'N' => {
            let kind = random.pick(&['I', 'i', 'E', 'E', 'F']);
            return expression(random, kind, depth);
        }
        'r' => {
            return regular_expression(
                random,
                2,
                r"a a b ab . \d \w \W \s \S [a-c] [^a] [\w,] é ж \. \\ , [[:alpha:]] -",
            );
        }
        'c' => "=; <>; <; <=; >; >=",
        'e' => "decimal(8,2); decimal(4,0); decimal(18,3); decimal(15,10); decimal(30,2); decimal(2,2)",
        'f' => {
            "%Y; %y; %m; %d; %e; %-d; %j; %H; %I; %l; %M; %S; %-S; %f; %.3f; %p; %P; %b; %B; %a; %A; %u; %w; %G; %V; %q; %s; %z; %%; -; T; \"; \\; é; .; th"
        }
        'n' => "title; first; middle; last; suffix",
        'p' => "0; 1; 2; 2; 3; 6; -1; -3; 19; -19",
        't' => "year; quarter; month; week; day; hour; minute; second",
        'u' => "year; quarter; month; day; doy; dow; isodow; week; isoyear; decade; century",
        'v' => {
            "1 month; 13 months; 1 year; 1 day; 2 weeks; 90 minutes; 1.5 hours; 1 month -1 day; -1 month 3 days 04:05:06; 1 second; 0 days"
        }
        _ if depth == 0 || random.below(6) == 0 || matches!(kind, 'i' | 'S') => return leaf(random, kind),
        _ if random.below(6) == 0 => CHOICES,
        _ => FORMS.iter().find(|(letter, _)| *letter == kind).unwrap().1,
    };
    let form = random.choice(words).replace("§?", &format!("§{kind}"));
    let mut parts = form.split('§');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text += &expression(random, part.chars().next().unwrap(), depth.saturating_sub(1));
        text += &part[1..];
    }
    if kind.is_uppercase() { format!("({text})") } else { text }
}

fn leaf(random: &mut Random, kind: char) -> String {
    let (names, ty) = match kind {
        'I' => ("i1 i2 n1 n2", "integer"),
        'i' => ("n1 n2", "integer"),
        'E' => ("m1 m2 m1 r1 r2", "decimal(6,1)"),
        'F' => ("f1 f2", "float"),
        'T' => ("t1 t2 t1 t2 s1", "text"),
        'S' => ("s1 s2", "text"),
        'B' => ("b1 b2", "boolean"),
        'D' => ("d1 d2", "date"),
        _ => ("ts1 ts2 tz1 tz2", "timestamp"),
    };
    match random.below(25) {
        0 => format!("cast(null as {ty})"),
        1..=7 => match (spelling(random, kind), kind) {
            (text, 'T' | 'S') => format!("('{}')", text.replace('\'', "''")),
            (text, 'D' | 'M') => format!("cast('{text}' as {ty})"),
            (text, _) => format!("({text})"),
        },
        _ => random.word(names).to_owned(),
    }
}

pub fn regular_expression(random: &mut Random, depth: usize, atoms: &'static str) -> String {
    let mut pattern = random.pick(&["", "", "", "^"]).to_owned();
    for _ in 0..=random.below(3) {
        pattern += &match random.below(if depth == 0 { 4 } else { 6 }) {
            4 => format!("({})", regular_expression(random, depth - 1, atoms)),
            5 => format!(
                "({}{}|{})",
                random.pick(&["", "?:"]),
                regular_expression(random, 0, atoms),
                regular_expression(random, 0, atoms)
            ),
            _ => random.word(atoms).to_owned(),
        };
        pattern += random.pick(&["", "", "", "", "*", "+", "?", "{2}", "{1,2}", "*?"]);
    }
    pattern + random.pick(&["", "", "", "$"])
}
