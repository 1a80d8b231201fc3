//! Real reports in a real browser. Only `ci/browser` can run this.
#![expect(clippy::disallowed_methods, reason = "the tests are outside the simulation")]

mod chromium;
#[doc(hidden)]
#[path = "../binaries/common.rs"]
pub mod common;

use std::fs;
use std::path::Path;

use serde_json::json;

use self::chromium::Chromium;
use self::common::{Finished, RealServer, simul, simulate, swarm};

/// Lists what a reader would see wrong, with everything unfolded.
const FLAWS: &str = r#"(() => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  const flaws = [...document.querySelectorAll("script, x-y, parsererror")].map(it => `an element ${it.localName}`);
  if (document.body && document.documentElement.scrollWidth > innerWidth) flaws.push("the page is wider than the screen");
  for (const picture of document.querySelectorAll("div.plot > svg, svg.simul-plot, .sequence")) {
    const frame = picture.getBoundingClientRect();
    const labels = [...picture.querySelectorAll("text, .moment, .party, .time")].filter(label => label.textContent.trim());
    const boxes = labels.map(label => label.getBoundingClientRect());
    boxes.forEach((box, index) => {
      const name = labels[index].textContent.trim();
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 2 || box.bottom > frame.bottom + 2)
        flaws.push(`"${name}" is clipped`);
      const meets = other => Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
        && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 2;
      const other = boxes.slice(0, index).findIndex(meets);
      if (other >= 0) flaws.push(`"${name}" overlaps "${labels[other].textContent.trim()}"`);
    });
  }
  return flaws;
})()"#;

fn flaws(browser: &mut Chromium, file: &Path, width: u32, scheme: &str) -> Vec<String> {
    let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", screen);
    browser
        .call("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}));
    let url = format!("file://{}", file.display());
    browser.open(&url);
    let mut answer = browser.call("Runtime.evaluate", json!({"expression": FLAWS, "returnByValue": true}));
    let mut flaws: Vec<String> = serde_json::from_value(answer["result"]["value"].take()).expect("the script failed");
    flaws.extend(browser.noise().into_iter().filter(|noise| *noise != url));
    flaws
}

/// The page on a desk and on a phone, and each plot by itself.
fn inspect(browser: &mut Chromium, finished: &Finished, has: &[&str]) {
    let out = finished.folder.path().join("out");
    let page = fs::read_to_string(out.join("report.html")).unwrap_or_else(|_| panic!("{}", finished.output));
    has.iter().for_each(|part| assert!(page.contains(part), "no {part:?} in the report of {}", finished.output));
    let plots = fs::read_dir(out.join("plots")).unwrap().map(|entry| (entry.unwrap().path(), 1200, "dark"));
    let pages = [(1200, "light"), (360, "dark")].map(|(width, scheme)| (out.join("report.html"), width, scheme));
    for (file, width, scheme) in pages.into_iter().chain(plots) {
        assert_eq!(flaws(browser, &file, width, scheme), [""; 0], "{file:?} at {width} px");
    }
}

fn out(finished: &Finished) -> String {
    finished.folder.path().join("out").to_str().unwrap().into()
}

/// The first run that the bug fails.
fn catch(scenario: &str, bug: &str) -> Finished {
    let mut runs = (0..10).map(|seed| simulate(scenario, &["--plant", bug, "--seed", &seed.to_string()]));
    runs.find(|run| run.status == Some(1)).expect(bug)
}

#[test]
fn the_inspection_finds_what_is_wrong_with_a_bad_page() {
    let folder = tempfile::tempdir().unwrap();
    let page = r#"<img src="absent.png"><script>console.error("oops")</script><p style="width: 900px">wide</p>
        <div class="plot"><svg width="90"><text y="20">one</text><text y="22">two</text><text x="80" y="60">three</text></svg></div>"#;
    fs::write(folder.path().join("bad.html"), page).unwrap();
    let found = flaws(&mut Chromium::start(), &folder.path().join("bad.html"), 360, "light").join("\n");
    for flaw in ["absent.png", "oops", "element script", "wider", r#""two" overlaps "one""#, r#""three" is clipped"#] {
        assert!(found.contains(flaw), "no {flaw:?} in {found}");
    }
}

#[test]
fn a_pass_a_real_run_a_sweep_and_their_comparisons() {
    let browser = &mut Chromium::start();
    let simulated = simulate("launch-day", &["--bots", "120", "--duration", "90s"]);
    let plots =
        ["Time to recover", "Lag cost against", "wait against rating gap", "by cause and depth", "world.converge"];
    inspect(browser, &simulated, &plots);

    let data = tempfile::tempdir().unwrap();
    let real = swarm("world-smoke", &[&RealServer::start(data.path(), &["--no-limits"])], &["--duration", "6s"]);
    inspect(browser, &real, &["Targets"]);
    inspect(browser, &simul(&["compare", &out(&simulated), &out(&real), "--out", "out"]), &["Not alike"]);

    let sweep = |flags: &[&str]| simul(&[&["sweep", "world-smoke", "--seeds", "0..3", "--out", "out"], flags].concat());
    let (sound, broken) = (sweep(&[]), sweep(&["--plant", "world-waits-for-rejection"]));
    inspect(browser, &broken, &["Causes in"]);
    inspect(browser, &simul(&["compare", &out(&sound), &out(&broken), "--out", "out"]), &["Spread in"]);
}

#[test]
fn failures_and_hostile_names() {
    let browser = &mut Chromium::start();
    let (sequence, boards) = (r#"class="sequence""#, r#"<td class="differs"#);
    inspect(browser, &catch("rated-failover", "outage-charged"), &[sequence, "Where the time went"]);
    inspect(browser, &catch("rated-failover", "ack-before-write"), &[sequence, boards]);
    let failed = catch("world-smoke", "world-victim-returns");
    inspect(browser, &failed, &[sequence, boards]);

    let path = failed.folder.path().join("out/result.json");
    let hostile = format!(r#"</title></text><x-y>\"'<script>alert(1)</script>&\u202e世界{}"#, "W".repeat(90));
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("world", &hostile).replace("crash", &hostile)).unwrap();
    assert_eq!(simul(&["report", &out(&failed)]).status, Some(0));
    inspect(browser, &failed, &["世界"]);
}
