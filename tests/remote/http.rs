use std::time::{Duration, Instant};

use super::web_server::{WebServer, answer, page};
use super::{SECRET, ids, load, stops};
use crate::support::{FLOW, Outcome, Sandbox};

const TOKEN: &str = "headers: { X-Api-Key: '${env.SECRET}' }";
const ONE: &str = r#"[{"id": 1}]"#;
const TWO: &str = r#"[{"id": 2}]"#;

fn next(url: &str) -> String {
    format!("Link: <{url}>; rel=\"next\"")
}

fn redirect(url: &str) -> String {
    answer("302 Found", &[&format!("Location: {url}")], "")
}

#[test]
fn link_headers_lead_through_the_pages() {
    let server = WebServer::start("https", &[page(&[&next("?page=2")], ONE), page(&[], TWO)]);
    let url = format!("{}/items?key=${{env.SECRET}}", server.url);
    for sandbox in Sandbox::both() {
        load(&sandbox, &format!("url: '{url}', {TOKEN}, ca_file: ca.pem, paging: link")).succeeds();
        let rows = sandbox.rows("select id, file from items order by id");
        assert!(
            rows[0].starts_with(&format!("1 | {}/items", server.url)) && rows[1].ends_with(" (page 2)"),
            "{rows:?}"
        );
    }
    assert_eq!(server.targets()[..2], ["/items?key=s3cr3t%2Ft0k%22en", "/items?page=2"]);
    assert!(server.requests().iter().all(|request| request.contains(&format!("x-api-key: {SECRET}"))));
}

#[test]
fn a_field_names_the_next_page() {
    let pages =
        [r#"{"rows": [{"id": 1}], "links": {"next": "b"}}"#, r#"{"links": {"next": null}, "rows": [{"id": 2}]}"#];
    let server = WebServer::start("http", &pages.map(|body| page(&[], body)));
    assert_eq!(ids(&format!("url: '{}/v1/a', root: rows, paging: {{ next: links/next }}", server.url)), ["1", "2"]);
    assert_eq!(server.targets(), ["/v1/a", "/v1/b"]);
}

#[test]
fn a_cursor_goes_into_the_query() {
    let pages = ["<r><i><id>1</id></i><more>a&amp;b</more></r>", "<r><more>7</more></r>", "<r><i><id>2</id></i></r>"];
    let server = WebServer::start("http", &pages.map(|body| page(&[], body)));
    let keys = format!("url: '{}/a.xml?n=5', root: i, paging: {{ cursor: more, param: after }}", server.url);
    assert_eq!(ids(&keys), ["1", "2"]);
    assert_eq!(server.targets(), ["/a.xml?n=5", "/a.xml?n=5&after=a%26b", "/a.xml?n=5&after=7"]);
}

#[test]
fn a_first_page_is_not_taken_for_the_whole() {
    let server = WebServer::start("http", &[page(&[&next("/2")], ONE)]);
    stops(&format!("url: '{}'", server.url), "paging: link");
    let server = WebServer::start("http", &[page(&[], r#"{"rows": [{"id": 1}], "meta": {"next_page": "/2"}}"#)]);
    for slip in ["next_page", "meta/next_pgae"] {
        stops(&format!("url: '{}', root: rows, paging: {{ next: {slip} }}", server.url), "`meta/next_page`");
    }
}

#[test]
fn a_page_that_fails_stops_the_run() {
    for status in ["404 Not Found", "500 Internal Server Error", "206 Partial Content"] {
        let server = WebServer::start("http", &[page(&[&next("/2")], ONE), answer(status, &[], TWO)]);
        stops(
            &format!("url: '{}', paging: link, retries: 0", server.url),
            &format!("(page 2): the server answered {status}"),
        );
    }
}

#[test]
fn a_page_that_repeats_stops_the_run() {
    let server = WebServer::start("http", &[page(&[&next("/2")], ONE), page(&[&next("/1#top")], TWO)]);
    stops(&format!("url: '{}/1', paging: link", server.url), "address repeats");
    let server = WebServer::start("http", &[page(&[&next("/2")], ONE), page(&[], ONE)]);
    stops(&format!("url: '{}/1', paging: link", server.url), "repeats an earlier page");
}

#[test]
fn a_page_that_is_cut_short_stops_the_run() {
    for cut in ["Content-Length: 9\r\n\r\nid\n1\n", "Transfer-Encoding: chunked\r\n\r\n5\r\nid\n1\n\r\n"] {
        let server = WebServer::start("http", &[format!("HTTP/1.1 200 OK\r\n{cut}")]);
        stops(&format!("url: '{}/a.csv', retries: 0", server.url), "cut short");
    }
}

#[test]
fn a_retry_reads_no_record_twice() {
    let cut = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nid\n1\n".to_owned();
    let server = WebServer::start("http", &[cut, answer("502 Bad Gateway", &[], ""), page(&[], "id\n1\n2\n")]);
    assert_eq!(ids(&format!("url: '{}/a.csv'", server.url)), ["1", "2"]);
}

#[test]
fn retries_are_bounded_and_wait_as_asked() {
    let server = WebServer::start("http", &[answer("429 Too Many Requests", &["Retry-After: 1"], "")]);
    let start = Instant::now();
    load(&Sandbox::sqlite(), &format!("url: '{}', retries: 2", server.url)).fails(4, "io").mentions("tried 3 times");
    assert!(start.elapsed() >= Duration::from_secs(2));
    assert_eq!(server.requests().len(), 3);

    let server = WebServer::start("http", &[answer("503 Busy", &["Retry-After: Fri, 01 Jan 2100 00:00:00 GMT"], "")]);
    stops(&format!("url: '{}'", server.url), "asks to be tried again in");

    let server = WebServer::start("http", &[answer("401 Unauthorized", &[], SECRET)]);
    load(&Sandbox::sqlite(), &format!("url: '{}', {TOKEN}", server.url)).fails(4, "io").mentions("credentials");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn certificates_are_verified() {
    let server = WebServer::start("https", &[page(&[], ONE)]);
    stops(&format!("url: '{}', {TOKEN}", server.url), "ca_file");
    stops(
        &format!("url: '{}', {TOKEN}, ca_file: ca.pem", server.url.replace("127.0.0.1", "localhost")),
        "not valid for",
    );
    assert!(server.requests().is_empty());
}

#[test]
fn credentials_stay_with_their_server() {
    let other = WebServer::start("http", &[page(&[], TWO)]);
    let credentials = format!("{TOKEN}, user: me, password: pass, paging: link");
    for leads_away in [redirect(&other.url), page(&[&next(&other.url)], "[]")] {
        let server = WebServer::start("http", &[redirect("/moved"), leads_away]);
        assert_eq!(ids(&format!("url: '{}', {credentials}", server.url)), ["2"]);
        assert!(server.requests().iter().all(|sent| sent.contains(SECRET) && sent.contains("Basic bWU6cGFzcw==")));
    }
    let server = WebServer::start("http", &[redirect(&format!("{}/?key=s3cr3t%2Ft0k%22en", other.url))]);
    stops(&format!("url: '{}/?key=${{env.SECRET}}'", server.url), "with a credential in the URL");
    assert_eq!(other.requests().len(), 2);
    assert!(other.requests().iter().all(|sent| !sent.contains("s3cr3t") && !sent.contains("Basic")));
}

#[test]
fn https_never_leads_to_plain_http() {
    let plain = WebServer::start("http", &[page(&[], TWO)]);
    for leads_down in [redirect(&plain.url), page(&[&next(&plain.url)], ONE)] {
        let server = WebServer::start("https", &[leads_down]);
        stops(&format!("url: '{}', {TOKEN}, ca_file: ca.pem, paging: link", server.url), "from https to http");
    }
    assert!(plain.requests().is_empty());
}

#[test]
fn a_loop_of_redirects_ends() {
    let server = WebServer::start("http", &[redirect("/again")]);
    stops(&format!("url: '{}'", server.url), "redirects more than");
}

#[test]
fn a_secret_that_the_server_repeats_is_hidden() {
    let server = WebServer::start("http", &[page(&[], &format!("id\nunknown key {SECRET}\n"))]);
    load(&Sandbox::sqlite(), &format!("url: '{}/a.csv', {TOKEN}", server.url))
        .fails(3, "bad-value")
        .mentions("key ***");
}

#[test]
fn loopback_bypasses_a_proxy() {
    let [proxy, server] = [TWO, ONE].map(|body| WebServer::start("http", &[page(&[], body)]));
    let sandbox = Sandbox::sqlite();
    sandbox.flow(&format!(
        "sources: {{ a: {{ url: '{}', fields: {{ id: integer }} }} }}\ntargets: {{ a: {{ from: a }} }}",
        server.url
    ));
    let mut command = sandbox.command(&["run", FLOW]);
    Outcome::of(command.env("ALL_PROXY", &proxy.url).env_remove("NO_PROXY").env_remove("no_proxy"), b"").succeeds();
    assert_eq!(sandbox.rows("select id from a"), ["1"]);
    assert!(proxy.requests().is_empty());
}
