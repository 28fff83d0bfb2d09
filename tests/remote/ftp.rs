use std::process::Command;

use super::{Daemon, IDENTITY, SECRET, free_port, ids, load, stops};
use crate::support::{Sandbox, left_out};

/// Debian's pyftpdlib is installed for this one.
const PYTHON: &str = "/usr/bin/python3";
const LOGIN: &str = "user: me, password: '${env.SECRET}'";

struct FtpServer {
    _daemon: Daemon,
    address: String,
    folder: Sandbox,
}

impl FtpServer {
    /// With `tls`, it serves nothing without.
    fn start(tls: bool) -> Option<FtpServer> {
        if !Command::new(PYTHON)
            .args(["-c", "import pyftpdlib, OpenSSL"])
            .output()
            .is_ok_and(|ran| ran.status.success())
        {
            left_out("python3-pyftpdlib or python3-openssl is not installed, so FTP is not tested");
            return None;
        }
        let folder = Sandbox::sqlite();
        for (name, id) in
            [("2024/b.csv", 2), ("2024/a 1.csv", 1), ("2025/c.csv", 3), ("2025/.d.csv", 8), ("e.csv/f", 9)]
        {
            folder.write(&format!("files/{name}"), format!("id\r\n{id}\r\n"));
        }
        folder.write("files/top.csv", "id\n4\n");
        folder.write("identity.pem", format!("{}{}", IDENTITY.key, IDENTITY.certificate));
        let port = free_port();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/remote/ftp_server.py");
        let [home, port_text] = [folder.path("").display().to_string(), port.to_string()];
        let daemon =
            Daemon::start(&[PYTHON, script, &home, &port_text, SECRET, if tls { "ftps" } else { "ftp" }], port);
        Some(FtpServer { _daemon: daemon, address: format!("127.0.0.1:{port}"), folder })
    }
}

#[test]
fn a_glob_reads_its_files_in_name_order() {
    let Some(server) = FtpServer::start(false) else { return };
    let url = format!("ftp://{}", server.address);
    for sandbox in Sandbox::both() {
        load(&sandbox, &format!("url: '{url}/202?/*.csv', {LOGIN}")).succeeds();
        let expected =
            [format!("1 | {url}/2024/a 1.csv"), format!("2 | {url}/2024/b.csv"), format!("3 | {url}/2025/c.csv")];
        assert_eq!(sandbox.rows("select id, file from items order by id"), expected);
    }
    assert_eq!(ids(&format!("url: '{url}/*/[a-c]*.csv', {LOGIN}")), ["1", "2", "3"]);
    assert_eq!(ids(&format!("url: '{url}/*.csv', {LOGIN}")), ["4"]);
    assert_eq!(ids(&format!("url: 'ftp://me:${{env.SECRET}}@{}/2024/a 1.csv'", server.address)), ["1"]);
}

#[test]
fn failures_stop_the_run() {
    let Some(server) = FtpServer::start(false) else { return };
    let url = format!("ftp://{}", server.address);
    stops(&format!("url: '{url}/top.csv', user: me, password: 'not ${{env.SECRET}}'"), "530");
    stops(&format!("url: '{url}/gone.csv', {LOGIN}"), "550");
    stops(&format!("url: '{url}/2024/*.json', {LOGIN}"), "no file matches");
    stops(&format!("url: 'ftps://{}/top.csv', {LOGIN}, ca_file: ca.pem", server.address), "AUTH");
    server.folder.write("files/2024/cut.csv", "id\n5\n6\n");
    stops(&format!("url: '{url}/2024/*.csv', {LOGIN}, retries: 1"), "2024/cut.csv: it was cut short");
}

#[test]
fn ftps_verifies_the_certificate() {
    let Some(server) = FtpServer::start(true) else { return };
    let keys = format!("url: 'ftps://{}/2024/*.csv', {LOGIN}", server.address);
    assert_eq!(ids(&format!("{keys}, ca_file: ca.pem")), ["1", "2"]);
    stops(&keys, "certificate");
}
