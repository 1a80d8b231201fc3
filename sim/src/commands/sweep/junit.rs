//! A sweep as JUnit XML: a suite for each scenario and a case for each seed.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};
use simul_kit::Verdict;

use super::tally::{Outcome, Sweep};

/// Inconclusive is an error and not a skip, which CI would show as green.
fn case(name: String, verdict: Verdict, message: &str, detail: String) -> TestCase {
    let mut status = match verdict {
        Verdict::Pass => return TestCase::new(name, TestCaseStatus::success()),
        Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(message).set_description(detail);
    TestCase::new(name, status)
}

fn seed_case(outcome: &Outcome) -> TestCase {
    let (cause, detail) = outcome.reason.as_ref().map_or(("", ""), |reason| (&reason.cause, &reason.detail));
    let detail = format!("{detail}\n{}", outcome.replay().unwrap_or_default());
    case(format!("seed {}", outcome.seed), outcome.verdict, cause, detail)
}

pub(super) fn xml(sweep: &Sweep) -> Result<String, SerializeError> {
    let mut report = Report::new("simul sweep");
    for tally in &sweep.scenarios {
        let mut suite = TestSuite::new(&tally.scenario);
        suite.add_test_cases(tally.seeds.iter().map(seed_case));
        report.add_test_suite(suite);
    }
    if !sweep.doubts.is_empty() {
        let mut suite = TestSuite::new("sweep");
        suite.add_test_cases(
            sweep.doubts.iter().map(|doubt| case(doubt.clone(), Verdict::Inconclusive, doubt, String::new())),
        );
        report.add_test_suite(suite);
    }
    report.to_string()
}
