//! Headless Chromium, driven through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{ChildGuard, wait_until};

const LAUNCH_SCRIPT: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost' \
    --user-data-dir=\"$HOME\" --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub const DESKTOP_VIEWPORT: (u32, u32) = (1280, 800);
pub const PHONE_VIEWPORT: (u32, u32) = (375, 667);

pub struct Chromium {
    process: ChildGuard,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    /// DevTools events received so far, such as network requests.
    pub events: Vec<Value>,
    _home: TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let home = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", LAUNCH_SCRIPT])
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", home.path());
        let mut process = ChildGuard::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let replies = BufReader::new(process.0.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, events: Vec::new(), _home: home };
        browser.create_tab();
        browser
    }

    /// Opens a blank tab, to which later calls go. Returns the previous tab, for `switch_to_tab`.
    pub fn create_tab(&mut self) -> Option<Value> {
        let previous_session = self.session.take();
        let tab = self.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            self.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        self.session = Some(attached["sessionId"].clone());
        self.call("Network.enable", json!({}));
        self.call("Log.enable", json!({}));
        previous_session
    }

    pub fn switch_to_tab(&mut self, session: Option<Value>) {
        self.session = session;
        self.call("Page.bringToFront", json!({}));
    }

    pub fn set_viewport(&mut self, (width, height): (u32, u32)) {
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < height});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// Returns the rendered text of each element that matches `selector`.
    pub fn get_texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll('{selector}')].map((element) => element.innerText)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// Whether the start of the element is inside the viewport, and not clipped or covered.
    pub fn is_visible(&mut self, selector: &str) -> bool {
        let script = format!(
            "{{ const element = document.querySelector('{selector}'), {{ x, y }} = element.getClientRects()[0];
                element.contains(document.elementFromPoint(x + 10, y + 10)) }}"
        );
        self.evaluate(&script) == true
    }

    pub fn wait_for_state(&mut self, state: &str) {
        self.wait_until(&format!("document.body.dataset.state == '{state}'"));
    }

    pub fn open(&mut self, link: &str) {
        self.call("Page.navigate", json!({"url": link}));
        self.wait_until("document.readyState == 'complete' && document.activeElement.id == 'deny'");
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}))["result"]["value"]
            .take()
    }

    pub fn get_text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!("document.querySelector('{selector}')?.innerText"));
        text.as_str().unwrap_or_default().to_owned()
    }

    pub fn wait_until(&mut self, condition: &str) {
        wait_until(condition, || (self.evaluate(condition) == true).then_some(()));
    }

    pub fn wait_for_heading(&mut self, heading: &str) {
        wait_until(heading, || (self.get_text("h1").starts_with(heading)).then_some(()));
    }

    pub fn click(&mut self, selector: &str) {
        if !self.is_visible(selector) {
            self.evaluate(&format!(
                "document.querySelector('{selector}').scrollIntoView({{block: 'center'}})"
            ));
        }
        let location =
            self.evaluate(&format!("document.querySelector('{selector}').getBoundingClientRect().toJSON()"));
        let [x, y] = ["x", "y"].map(|axis| location[axis].as_f64().unwrap() + 10.0);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            " " => (32, " "),
            _ => (27, ""),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut message = json!({"id": 1, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.process.0.stdin.as_mut().unwrap(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(b"\0").expect("Chromium ended")).unwrap();
            if reply["id"] == 1 {
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }
}

impl Drop for Chromium {
    /// Closing the pipe terminates the browser and its child processes.
    fn drop(&mut self) {
        self.process.close_stdin();
        self.process.0.wait().ok();
    }
}
