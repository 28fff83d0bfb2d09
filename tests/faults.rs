//! Whatever ends a run, the tables are wholly old or wholly new, and the next run works.

use std::net::TcpListener;
use std::time::Instant;

use crate::support::{FLOW, Outcome, Running, Sandbox, Server, wait_until};

const BOXES: &str = "
sources:
  feed: { file: boxes.jsonl, fields: { box: integer, label: text, tags: { many: text } } }
targets:
  boxes: { from: feed, key: [box], mode: sync }
  tags: { from: feed.tags, parent: boxes }
";

const TOTALS: &str =
    "select label, count(distinct box), count(value) from boxes left join tags using (box) group by label";

fn boxes(count: usize, label: &str) -> String {
    (0..count)
        .map(|number| format!("{{\"box\": {number}, \"label\": \"{label}\", \"tags\": [\"a\", \"{label}\"]}}\n"))
        .collect()
}

fn load(sandbox: &Sandbox, count: usize, label: &str) {
    sandbox.flow(BOXES);
    sandbox.write("boxes.jsonl", boxes(count, label));
    sandbox.run(&[]).succeeds();
    assert_holds(sandbox, count, label);
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, count: usize, label: &str) {
    assert_eq!(sandbox.rows(TOTALS), [format!("{label} | {count} | {}", 2 * count)]);
    assert_eq!(sandbox.rows("select distinct value from tags where value <> 'a'"), [label]);
}

/// Makes the next insert of a tag, which follows the writes to `boxes`, last until it is cancelled.
fn hang_on_tags(sandbox: &Sandbox) {
    sandbox.execute(match sandbox.is_postgres() {
        true => {
            "create function hang() returns trigger language plpgsql as 'begin perform pg_sleep(1e6); return new; end';
             create trigger hang before insert on tags for each row execute function hang()"
        }
        false => {
            "create view endless as with recursive n (i) as (select 1 union all select 1 from n) select count(*) from n;
             create trigger hang before insert on tags begin select * from endless; end"
        }
    });
}

fn stop_hanging(sandbox: &Sandbox) {
    sandbox.execute(if sandbox.is_postgres() { "drop trigger hang on tags" } else { "drop trigger hang" });
}

#[test]
fn a_malformed_flow_is_refused_and_creates_nothing() {
    for sandbox in Sandbox::both() {
        sandbox.flow(&BOXES.replace("key: [box]", "key: [box"));
        sandbox.run(&[]).fails(1, "syntax").mentions("case.flow.yaml:5");
        sandbox.flow(&BOXES.replace("key: [box]", "key: [bix]"));
        sandbox.run(&[]).fails(1, "unknown-name");
        assert_eq!((sandbox.files(), sandbox.contents().len()), (vec![FLOW.to_owned()], 0));
    }
}

#[test]
fn a_missing_file_is_named_and_creates_nothing() {
    for sandbox in Sandbox::both() {
        sandbox.run(&[]).fails(4, "io").mentions(FLOW);
        sandbox.flow(BOXES);
        sandbox.run(&[]).fails(4, "io").mentions("boxes.jsonl");
        assert_eq!((sandbox.files(), sandbox.contents().len()), (vec![FLOW.to_owned()], 0));
    }
}

#[test]
fn a_bad_value_on_the_last_line_writes_nothing() {
    for sandbox in Sandbox::both() {
        load(&sandbox, 3, "old");
        sandbox.write("boxes.jsonl", boxes(30_000, "new") + "{\"box\": \"many\"}\n");
        let outcome = sandbox.run(&[]).fails(3, "bad-value").mentions("boxes.jsonl:30001").mentions("many");
        assert_eq!(outcome.stderr.matches("error[").count(), 1);
        assert_holds(&sandbox, 3, "old");
    }
}

#[test]
fn an_unreachable_server_is_named_without_the_password() {
    let sandbox = Sandbox::sqlite();
    sandbox.flow(BOXES);
    // The near end of a connection keeps a port for itself on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let port = connection.local_addr().unwrap().port();
    let outcome = sandbox.grainflow(&["run", FLOW, "--db", &format!("postgres://ann:hush@127.0.0.1:{port}/shop")]);
    let outcome = outcome.fails(4, "database").mentions(&format!("127.0.0.1, port {port}")).mentions("refused");
    assert!(!outcome.stderr.contains("hush"));

    let silent = format!("postgres://{}/shop?connect_timeout=1", listener.local_addr().unwrap());
    sandbox.grainflow(&["run", FLOW, "--db", &silent]).fails(4, "database").mentions("no answer in time");
    assert_eq!(sandbox.files(), [FLOW]);
}

#[test]
fn a_file_that_is_no_database_is_left_alone() {
    let sandbox = Sandbox::sqlite();
    sandbox.flow(BOXES);
    sandbox.write("boxes.jsonl", boxes(30, "new"));
    sandbox.grainflow(&["run", FLOW, "--db", "boxes.jsonl"]).fails(4, "database").mentions("not a database");
    assert_eq!(sandbox.read("boxes.jsonl"), boxes(30, "new"));
    sandbox.grainflow(&["run", FLOW, "--db", "absent/case.db"]).fails(4, "database").mentions("absent/case.db");
}

#[test]
fn a_kill_at_any_moment_leaves_old_rows_or_new() {
    const COUNT: usize = 3000;
    let mut random = fastrand::Rng::with_seed(9);
    for sandbox in Sandbox::both() {
        load(&sandbox, COUNT, "v");
        let start = Instant::now();
        load(&sandbox, COUNT, "v0");
        let (whole, mut stored) = (start.elapsed(), "v0".to_owned());
        for round in 1..=12 {
            let label = format!("v{round}");
            sandbox.write("boxes.jsonl", boxes(COUNT, &label));
            let mut run = Running::start(&mut sandbox.command(&["run", FLOW, "--db", &sandbox.db]));
            std::thread::sleep(whole.mul_f64(random.f64()));
            run.child().kill().unwrap();
            let has_committed = run.finish().status == Some(0);
            // A commit that was already sent may still be under way. The next run waits for it.
            sandbox.run(&["--dry-run"]).succeeds();
            if has_committed || sandbox.rows("select label from boxes where box = 0") != [stored.as_str()] {
                stored = label;
            }
            assert_holds(&sandbox, COUNT, &stored);
        }
        load(&sandbox, 10, "last");
        assert_eq!(sandbox.contents().into_keys().collect::<Vec<_>>(), ["boxes", "tags"]);
    }
}

#[test]
fn a_signal_in_the_midst_of_the_writes_rolls_them_back() {
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(130)), ("KILL", None)] {
        for sandbox in Sandbox::both() {
            load(&sandbox, 3, "old");
            hang_on_tags(&sandbox);
            let mut run = Running::reading(&sandbox, &boxes(5, "new"));
            run.end_input();
            sandbox.wait_for_run_in("Timeout");
            run.signal(signal);
            let outcome = run.finish();
            assert_eq!(outcome.status, status, "{outcome:?}");
            assert_holds(&sandbox, 3, "old");
            // This needs the locks of the statement that hung.
            stop_hanging(&sandbox);
            load(&sandbox, 5, "new");
        }
    }
}

#[test]
fn ctrl_c_ends_a_wait_for_input_or_for_a_lock() {
    for sandbox in Sandbox::both() {
        sandbox.flow(BOXES);
        sandbox.write("boxes.jsonl", boxes(2, "second"));
        let mut reading = Running::reading(&sandbox, &boxes(5, "first"));
        let mut waiting = Running::start(&mut sandbox.command(&["run", FLOW, "--db", &sandbox.db]));
        sandbox.wait_for_run_in("Lock");
        waiting.signal("INT");
        assert!(matches!(waiting.finish().status, Some(130) | None));
        reading.signal("INT");
        wait_until("the run ends with its input open", || reading.has_ended());
        assert_eq!(reading.finish().mentions("nothing was written").status, Some(130));
        assert_eq!((sandbox.files().len(), sandbox.contents().len()), (2, 0));
    }
}

#[test]
fn a_server_that_stops_mid_run_keeps_the_old_rows() {
    let Some(server) = Server::create() else { return };
    server.start("");
    let sandbox = Sandbox::on(&server.url());
    load(&sandbox, 3, "old");
    hang_on_tags(&sandbox);
    let mut run = Running::reading(&sandbox, &boxes(5, "new"));
    run.end_input();
    sandbox.wait_for_run_in("Timeout");
    server.crash();
    run.finish().fails(4, "database").mentions("when the server is back");

    server.start("");
    let sandbox = Sandbox::on(&server.url());
    assert_holds(&sandbox, 3, "old");
    stop_hanging(&sandbox);
    load(&sandbox, 5, "new");
}

#[test]
fn a_full_disk_under_sqlite_keeps_the_old_rows() {
    let sandbox = Sandbox::sqlite();
    load(&sandbox, 3, "old");
    sandbox.write("boxes.jsonl", boxes(2000, &"new".repeat(30)));
    Outcome::of(&mut sandbox.command_with_room_for(100_000, &["run", FLOW]), b"").fails(4, "database").mentions("room");
    assert_holds(&sandbox, 3, "old");
    assert_eq!(sandbox.rows("pragma integrity_check"), ["ok"]);

    Outcome::of(&mut sandbox.command_with_room_for(100_000, &["run", FLOW, "--db", "new.db"]), b"")
        .fails(4, "database");
    assert_eq!(sandbox.files(), ["boxes.jsonl", "case.db", FLOW]);
    load(&sandbox, 2000, "new");
}

#[test]
fn a_full_disk_under_postgres_keeps_the_old_rows() {
    let Some(mut server) = Server::create() else { return };
    server.file_limit = Some(2 << 20);
    server.start("-c dynamic_shared_memory_type=sysv");
    let sandbox = Sandbox::on(&server.url());
    load(&sandbox, 3, "old");
    // The staged rows are small. It is the target that outgrows the disk.
    sandbox.execute("alter table tags add padding text default repeat('x', 1500)");
    sandbox.write("boxes.jsonl", boxes(2000, "new"));
    sandbox.run(&[]).fails(4, "database").mentions("could not extend file");
    assert_holds(&sandbox, 3, "old");
    sandbox.execute("vacuum tags");
    load(&sandbox, 5, "new");
}

#[test]
fn a_full_disk_under_a_file_target_commits_no_table() {
    let sandbox = Sandbox::sqlite();
    sandbox.flow(&format!(
        "{BOXES}  wide: {{ from: feed, file: wide.csv, fields: {{ wide: \"lpad(label, 900, 'x')\" }} }}\n"
    ));
    sandbox.write("boxes.jsonl", boxes(300, "new"));
    Outcome::of(&mut sandbox.command_with_room_for(200_000, &["run", FLOW]), b"").fails(4, "io").mentions("wide.csv");
    assert_eq!(sandbox.files(), ["boxes.jsonl", FLOW]);
}

#[test]
fn a_file_that_cannot_be_moved_in_after_the_commit_is_kept() {
    let sandbox = Sandbox::sqlite();
    load(&sandbox, 3, "old");
    sandbox.flow(&format!("{BOXES}  list: {{ from: feed, file: list.csv, fields: [box] }}\n"));
    sandbox.write("boxes.jsonl", boxes(2, "new"));
    // The commit waits for this reader. Once it does, it keeps new readers out.
    let reader = rusqlite::Connection::open(&sandbox.db).unwrap();
    reader.execute_batch("begin; create temp table seen as select * from boxes").unwrap();
    let run = Running::start(&mut sandbox.command(&["run", FLOW]));
    wait_until("the file is written beside its place", || sandbox.files().iter().any(|name| name.ends_with(".part")));
    sandbox.write("list.csv/in-the-way", "");
    drop(reader);
    let outcome = run.finish().fails(5, "io");
    assert_holds(&sandbox, 2, "new");
    let kept = sandbox.files().into_iter().find(|name| name.ends_with(".part")).unwrap();
    assert_eq!(sandbox.read(&kept), "box\n0\n1\n");
    outcome.mentions(&kept);
}
