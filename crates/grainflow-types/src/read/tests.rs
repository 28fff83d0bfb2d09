use super::*;

const MONEY: Type = Type::Decimal { precision: 6, scale: 2 };

/// The value, or the reason and the help.
fn read(text: &str, scalar: &Scalar, options: &ReadOptions) -> Result<String, String> {
    let outcome = ValueReader::new(scalar, options).read(text);
    outcome.map(|reading| reading.to_value(scalar.ty).to_string()).map_err(|misread| format!("{misread:?}"))
}

#[track_caller]
fn check(scalar: Scalar, options: ReadOptions, good: &[(&str, &str)], bad: &[(&str, &str)]) {
    for (text, value) in good {
        assert_eq!(read(text, &scalar, &options).as_deref(), Ok(*value), "{text}");
    }
    for (text, mention) in bad {
        let outcome = read(text, &scalar, &options);
        assert!(outcome.as_ref().is_err_and(|message| message.contains(mention)), "{text}: {outcome:?}");
    }
}

#[track_caller]
fn check_plain(ty: Type, good: &[(&str, &str)], bad: &[(&str, &str)]) {
    check(Scalar::of(ty), ReadOptions::default(), good, bad);
}

#[test]
fn integers() {
    let least = "-9223372036854775808";
    check_plain(
        Type::Integer,
        &[
            ("+007", "7"),
            (" 3.000\u{a0}", "3"),
            ("1.2E3", "1200"),
            ("5-", "-5"),
            ("−5", "-5"),
            (least, least),
            (" ", "NULL"),
        ],
        &[
            ("2.75", "not an"),
            ("9223372036854775808", "too large"),
            ("1,000", "thousands"),
            ("-", "nulls"),
            ("--1", "not an"),
        ],
    );
}

#[test]
fn decimals() {
    check_plain(
        MONEY,
        &[
            (".5", "0.50"),
            ("-9999.99", "-9999.99"),
            ("1.", "1.00"),
            (&format!("1.5{}", "0".repeat(60)), "1.50"),
            ("0e999", "0.00"),
        ],
        &[
            ("1.005", "places"),
            ("10000", "too large"),
            ("1.234,50", "decimal_mark"),
            ("$5", "currency"),
            ("#DIV/0!", "nulls"),
            ("1.2.3", "not a"),
            (".", "nulls"),
        ],
    );
    let widest = "9".repeat(38);
    check_plain(
        Type::Decimal { precision: 38, scale: 0 },
        &[(&widest, &widest)],
        &[(&format!("{widest}9"), "too large")],
    );
}

#[test]
fn marks_and_implied_places() {
    let marks =
        |point, thousands| ReadOptions { decimal_mark: Some(point), thousands: Some(thousands), ..Default::default() };
    check(
        Scalar::of(MONEY),
        marks(',', '.'),
        &[("1.234,5", "1234.50"), ("1.000", "1000.00")],
        &[("1.5", "decimal_mark"), ("0.500", "not a")],
    );
    check(Scalar::of(Type::Float), marks(',', ' '), &[("1\u{202f}234,5", "1234.5")], &[("1 2", "not a")]);
    let implied = Scalar { implied: Some(2), ..Scalar::of(MONEY) };
    check(implied, ReadOptions::default(), &[("-00005", "-0.05"), ("+1250", "12.50")], &[("12.50", "implied")]);
}

#[test]
fn floats_booleans_and_json() {
    check_plain(
        Type::Float,
        &[("1e-2", "0.01"), ("-0", "0")],
        &[("NaN", "not a"), ("inf", "not a"), ("1e999", "range"), ("1e-999", "range")],
    );
    check_plain(Type::Boolean, &[("TRUE", "true"), ("No", "false"), ("1", "true")], &[("2", "not a")]);
    check_plain(Type::Json, &[(r#"["\\u0000"]"#, r#"["\\u0000"]"#)], &[("{", "not JSON"), (r#""\u0000""#, "NUL")]);
    check_plain(Type::Text, &[(" a ", " a ")], &[("a\0", "NUL")]);
}

#[test]
fn dates_with_one_meaning() {
    let spellings = [
        "2024/1/3",
        "20240103",
        "3 Jan 2024",
        "03-JAN-2024",
        "January 3rd, 2024",
        "Wed, 3 Jan 2024",
        "2024-01-03 00:00",
        "2024-01-03+01:00",
    ];
    let bad = [
        ("03/01/2024", "%m/%d/%Y"),
        ("31.01.2024", "%d.%m.%Y"),
        ("3 Jan 24", "century"),
        ("45294", "day number"),
        ("2023-02-29", "not a"),
        ("2024-01-03 10:00", "time of day"),
        ("0000-01-01", "years"),
    ];
    check_plain(Type::Date, &spellings.map(|text| (text, "2024-01-03")), &bad);
}

#[test]
fn times_lose_nothing() {
    check_plain(
        Type::Timestamp,
        &[("2024-01-03T10:00:00.1200000Z", "2024-01-03 10:00:00.12"), ("2024-01-03 12:05 AM", "2024-01-03 00:05:00")],
        &[
            ("2024-01-03T10:00:00+01:00", "timestamptz"),
            ("2024-01-03 10:00:00.1234567", "microsecond"),
            ("2024-01-03 10:00 EST", "not a"),
        ],
    );
    check_plain(
        Type::TimestampTz,
        &[("2024-01-03T00:30:00+0530", "2024-01-02 19:00:00"), ("2024-01-03", "2024-01-03 00:00:00")],
        &[],
    );
}

#[test]
fn patterns() {
    let field = |ty, format: &str| Scalar { format: Some(format.into()), ..Scalar::of(ty) };
    let none = ReadOptions::default;
    check(
        field(Type::Date, "%d/%m/%Y"),
        none(),
        &[("3/1/2024", "2024-01-03")],
        &[("3/1/24", "form"), ("2024-01-03", "form")],
    );
    check(field(Type::Date, "%Y%m%d"), none(), &[("20240111", "2024-01-11")], &[("2024111", "form")]);
    check(
        field(Type::TimestampTz, "%F %R %Z"),
        none(),
        &[("2024-01-03 10:00 UTC", "2024-01-03 10:00:00")],
        &[("2024-01-03 10:00 EST", "form")],
    );
    let dates = ReadOptions { dates: Some("%d.%m.%Y".into()), ..none() };
    check(
        Scalar::of(Type::Timestamp),
        dates,
        &[("3.1.2024 10:00", "2024-01-03 10:00:00"), ("2024-01-03 10:00", "2024-01-03 10:00:00")],
        &[],
    );
}
