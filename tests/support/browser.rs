//! Headless Chromium, driven through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use base64::prelude::*;
use serde_json::{Value, json};

use super::left_out;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// What the page has reported, such as its requests.
    pub events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Opens a page, if Chromium is installed.
    pub fn open(page: &Path) -> Option<Browser> {
        let names = std::env::var("CHROMIUM")
            .into_iter()
            .chain(["chromium", "chromium-browser", "google-chrome"].map(String::from));
        let Some(program) = names.into_iter().find(|name| Command::new(name).arg("--version").output().is_ok()) else {
            left_out("Chromium is not installed (or set CHROMIUM), so no page is tested in a browser");
            return None;
        };
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, &program]).args(FLAGS.split(' '));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium does not start as root with its sandbox on.
        command.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser =
            Browser { process, input, output, session: Value::Null, calls: 0, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        browser.session = browser
            .call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }))["sessionId"]
            .take();
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": 1500, "height": 1010, "deviceScaleFactor": 1.25, "mobile": false }),
        );
        browser.call("Page.enable", json!({}));
        browser.call("Network.enable", json!({}));
        browser.visit(page);
        Some(browser)
    }

    pub fn visit(&mut self, page: &Path) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        self.wait_for("Page.loadEventFired");
    }

    /// Clicks in the middle of a link within the page.
    pub fn click(&mut self, selector: &str) {
        let node = self.select(selector).pop().expect(selector);
        self.call("DOM.scrollIntoViewIfNeeded", json!({ "nodeId": node }));
        let [left, top, right, bottom] = self.area(&node);
        for kind in ["mousePressed", "mouseReleased"] {
            let (x, y) = (left.midpoint(right), top.midpoint(bottom));
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
        self.wait_for("Page.navigatedWithinDocument");
    }

    pub fn select(&mut self, selector: &str) -> Vec<Value> {
        let root = self.call("DOM.getDocument", json!({}))["root"]["nodeId"].take();
        self.call("DOM.querySelectorAll", json!({ "nodeId": root, "selector": selector }))["nodeIds"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Left, top, right and bottom.
    pub fn area(&mut self, node: &Value) -> [f64; 4] {
        let corners = self.call("DOM.getBoxModel", json!({ "nodeId": node }))["model"]["border"].take();
        [0, 1, 4, 5].map(|at| corners[at].as_f64().unwrap())
    }

    pub fn style(&mut self, selector: &str, property: &str) -> String {
        self.call("DOM.enable", json!({}));
        self.call("CSS.enable", json!({}));
        let node = self.select(selector).pop().expect(selector);
        let styles = self.call("CSS.getComputedStyleForNode", json!({ "nodeId": node }))["computedStyle"].take();
        styles.as_array().unwrap().iter().find(|style| style["name"] == property).unwrap()["value"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The texts that are shown, one to a line.
    pub fn text(&mut self) -> String {
        let tree = self.call("Accessibility.getFullAXTree", json!({}));
        let texts = tree["nodes"].as_array().unwrap().iter().filter(|node| node["role"]["value"] == "StaticText");
        texts.filter_map(|node| node["name"]["value"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// Saves a picture of the window in the folder `GRAINFLOW_SCREENSHOTS`, if that is set.
    pub fn screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("GRAINFLOW_SCREENSHOTS") else { return };
        let picture = BASE64_STANDARD.decode(self.call("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        std::fs::write(Path::new(&folder).join(name), picture.unwrap()).unwrap();
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.input.write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn wait_for(&mut self, event: &str) {
        while !self.events.iter().any(|seen| seen["method"] == event) {
            let message = self.receive();
            self.events.push(message);
        }
        self.events.retain(|seen| seen["method"] != event);
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.output.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium has ended");
        serde_json::from_slice(&message).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.input.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        let _ = self.process.wait();
    }
}
