//! What only a whole flow shows: aggregates, windows, stored values, messages and very large expressions.

use crate::support::Sandbox;

const SOURCE: &str = r#"
sources:
  t:
    fields: {id: integer, g: text, s: text, m: "decimal(6,2)", f: float, b: boolean}
    rows:
      - {id: 1, g: a, s: "", m: 1.50, f: 1000000001, b: true}
      - {id: 2, g: a, s: "x,y", m: -1.50, f: 1000000002, b: false}
      - {id: 3, g: a, s: Z, m: 1.50, f: 1000000003}
      - {id: 4, g: b, s: ""}
      - {id: 5, g: c}
"#;

/// Runs a flow over [`SOURCE`] on both engines and in both shells.
#[track_caller]
fn assert_gives(rest: &str, expected: &str) {
    for sandbox in Sandbox::both() {
        sandbox.flow(&format!("{SOURCE}{rest}"));
        for run in [Sandbox::run, Sandbox::run_as_script] {
            run(&sandbox, &[]).succeeds();
            sandbox.assert_table("out", expected);
            sandbox.execute("drop table out");
        }
    }
}

fn target(fields: &[(&str, &str)]) -> String {
    let fields: String = fields.iter().map(|(name, value)| format!("      {name}: ({value})\n")).collect();
    format!("targets:\n  out:\n    from: t\n    fields:\n      id: id\n{fields}")
}

#[test]
fn aggregates_skip_nulls_and_sum_nothing_to_zero() {
    assert_gives(
        "steps:
  groups:
    from: t
    group_by: [g]
    aggregate:
      total: sum(m)
      floats: sum(f) filter (where id > 2)
      kinds: count(distinct m)
      mean: avg(m)
      spread: stddev(f)
      apart: variance(distinct m)
      joined: string_agg(s, ';')
      packed: string_agg(s, '')
      sorted: string_agg(distinct s, ';' order by s desc)
      most: max(s)
      every: min(b)
      some: bool_or(b)
      ending: last(b)
targets: {out: {from: groups}}",
        r#"g | total | floats | kinds | mean | spread | apart | joined | packed | sorted | most | every | some | ending
           a | 1.50 | 1000000003 | 2 | 0.5 | 1 | 4.5 | ";x,y;Z" | "x,yZ" | "x,y;Z;" | "x,y" | false | true | NULL
           b | 0 | 0 | 0 | NULL | NULL | NULL | "" | "" | "" | "" | NULL | NULL | NULL
           c | 0 | 0 | 0 | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL"#,
    );
}

#[test]
fn windows_take_frames_and_filters() {
    assert_gives(
        &target(&[
            ("before", "sum(m) over (rows between 2 preceding and 1 preceding)"),
            ("safe", "sum(div(6, id - 1)) filter (where id > 1) over (order by id)"),
            ("pair", "string_agg(s, '-') over (rows between current row and 1 following)"),
            ("back", "lag(m, 2, 0) over (order by id)"),
            ("ahead", "lag('x', -4) over (order by id)"),
            ("mean", "avg(id) over (partition by g)"),
        ]),
        r#"id | before | safe | pair | back | ahead | mean
           1 | 0 | 0 | "-x,y" | 0 | x | 2
           2 | 1.50 | 6 | "x,y-Z" | 0 | NULL | 2
           3 | 0 | 9 | "Z-" | 1.50 | NULL | 2
           4 | 0 | 11 | "" | -1.50 | NULL | 4
           5 | 1.50 | 12 | NULL | 1.50 | NULL | 5"#,
    );
}

#[test]
fn an_error_names_its_step_and_field() {
    let cases = [
        ("1 / (id - 3)", "division-by-zero", "zero"),
        ("id * 9223372036854775807", "overflow", "help"),
        ("sum(id + 4611686018427387904) over ()", "overflow", "help"),
        ("cast(s as date)", "bad-value", "date"),
        ("cast(g || id as integer)", "bad-value", "a1"),
    ];
    for sandbox in Sandbox::both() {
        for (expression, code, mention) in cases {
            let step = format!("steps:\n  worked:\n    from: t\n    derive:\n      risky: {expression}\n");
            sandbox.flow(&format!("{SOURCE}{step}targets: {{out: {{from: worked, fields: [risky]}}}}"));
            sandbox.run(&[]).fails(3, code).mentions("worked").mentions("risky").mentions(mention);
        }
    }
}

#[test]
fn sqlite_stores_fifteen_significant_digits() {
    let sandbox = Sandbox::sqlite();
    for (value, stored) in [
        ("9999999999999.99", Some("9999999999999.99")),
        ("1234567.89 * 1.00000000", Some("1234567.89")),
        ("99999999999999.99", None),
    ] {
        sandbox.flow(&format!("{SOURCE}{}    mode: replace", target(&[("v", value)])));
        match (sandbox.run(&[]), stored) {
            (outcome, None) => drop(outcome.fails(3, "overflow").mentions(value)),
            (outcome, Some(stored)) => {
                outcome.succeeds();
                assert_eq!(sandbox.rows("select distinct v from out"), [stored]);
            }
        }
    }
}

#[test]
fn the_clock_stands_still_for_a_run() {
    for sandbox in Sandbox::both() {
        let fields = "{from: t, fields: {instant: now(), day: current_date}}";
        sandbox.flow(&format!("{SOURCE}targets: {{one: {fields}, two: {fields}}}"));
        sandbox.run(&[]).succeeds();
        assert_eq!(sandbox.rows("select * from one union select * from two").len(), 1);
        assert_eq!(
            sandbox.rows("select count(*) from one where day >= current_date or instant < current_timestamp"),
            ["5"]
        );
    }
}

#[test]
fn very_deep_expressions_run_everywhere() {
    let nest = |around: &str, depth| (0..depth).fold("id".to_owned(), |inner, _| around.replace('@', &inner));
    assert_gives(
        &target(&[
            ("calls", &nest("abs(@)", 350)),
            ("sums", &nest("@ + id", 350)),
            ("cases", &nest("case when id = 0 then div(1, 0) else @ end", 150)),
            ("casts", &nest("cast(cast(@ as text) as integer)", 40)),
            ("rounds", &nest("round(@ / 1, 2)", 25)),
        ]),
        &(1..=5).fold("id | calls | sums | cases | casts | rounds".to_owned(), |rows, n| {
            format!("{rows}\n{n} | {n} | {} | {n} | {n} | {n}", 351 * n)
        }),
    );
}

#[test]
fn very_wide_expressions_run_everywhere() {
    let list = |form: &str, between: &str, count| {
        (1..=count).map(|n| form.replace('@', &(n + 2).to_string())).collect::<Vec<_>>().join(between)
    };
    assert_gives(
        &target(&[
            ("any_of", &list("id = @", " or ", 3000)),
            ("in_turn", &list("div(@, id) > 0", " and ", 500)),
            ("listed", &format!("id in ({})", list("@", ", ", 3000))),
            ("filled", &format!("coalesce({})", list("nullif(id, @)", ", ", 1500))),
            ("joined", &format!("length(concat_ws('', {}))", list("g", ", ", 1500))),
            ("most", &format!("greatest({})", list("nullif(id, @)", ", ", 1500))),
        ]),
        "id | any_of | in_turn | listed | filled | joined | most
         1 | false | true | false | 1 | 1500 | 1
         2 | false | true | false | 2 | 1500 | 2
         3 | true | true | true | 3 | 1500 | 3
         4 | true | false | true | 4 | 1500 | 4
         5 | true | false | true | 5 | 1500 | 5",
    );
}
