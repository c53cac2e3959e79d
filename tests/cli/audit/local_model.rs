//! The audit against a real model, behind any OpenAI-compatible server.

use super::audit;
use crate::support::Project;

#[test]
#[ignore = "needs a server with a model too small to judge, such as SmolLM2-135M, at SKILLGATE_TEST_SERVER"]
#[expect(clippy::print_stdout, reason = "whoever runs it wants the figures")]
fn a_tiny_chat_model_is_unfit() {
    let url =
        std::env::var("SKILLGATE_TEST_SERVER").expect("set SKILLGATE_TEST_SERVER to the server's base URL");
    let project = Project::new()
        .with("SKILLGATE_JUDGE_PROVIDER", "chat")
        .with("SKILLGATE_JUDGE_BASE_URL", url)
        .with(
            "SKILLGATE_JUDGE_MODEL",
            std::env::var("SKILLGATE_TEST_MODEL").unwrap_or_else(|_| "local".to_owned()),
        )
        .with("SKILLGATE_JUDGE_TIMEOUT_SEC", 600);
    let found = audit(&project, "--max-items 4 --jobs 1", 1);
    println!("{found:#}");
    assert_eq!(found["overall"]["agreement"]["of"], 4);
}
