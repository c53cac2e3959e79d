//! The audit against a real model, behind any OpenAI-compatible server.

use crate::project::assert_fits;
use crate::support::Project;

#[test]
#[ignore = "needs a model's server in SKILLGATE_TEST_SERVER"]
#[expect(clippy::print_stdout, reason = "whoever runs it wants the figures")]
fn every_item_is_answered_and_a_tiny_model_is_unfit() {
    let url = std::env::var("SKILLGATE_TEST_SERVER").expect("set SKILLGATE_TEST_SERVER to a base URL");
    let model = std::env::var("SKILLGATE_TEST_MODEL").unwrap_or_else(|_| "local".to_owned());
    let project = Project::new()
        .with("SKILLGATE_JUDGE_PROVIDER", "chat")
        .with("SKILLGATE_JUDGE_BASE_URL", url)
        .with("SKILLGATE_JUDGE_MODEL", &model)
        .with("SKILLGATE_JUDGE_TIMEOUT_SEC", 600);
    let found = project.run("judge audit --json --max-items 4 --jobs 1").json();
    println!("{found:#}");
    assert_fits("audit", &found);
    assert_eq!(found["overall"]["agreement"]["of"], 4);
    assert_ne!(found["verdict"], "fit", "four items are too few for that");
    if model.to_lowercase().contains("smollm2-135m") {
        assert_eq!(found["verdict"], "unfit");
    }
}
