//! What an agent may see, and what may be seen of its keys.

use serde_json::json;

use crate::support::{Judge, Project};

const CHECK: &str = "check skills/greeter --no-judge --sandbox off --json";

fn one_case(project: &Project, prompt: &str) {
    project.pack("greeter", &json!({"cases": [{"id": "a", "prompt": prompt}]}).to_string());
}

#[test]
fn each_agent_gets_the_basics_and_its_own_variables_only() {
    let own = [("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY"), ("cursor", "CURSOR_API_KEY")];
    let passed = ["LANG", "NO_PROXY", "SSL_CERT_FILE", "LISTED"];
    let withheld =
        ["JEV_API_KEY", "OPENAI_API_KEY", "SKILLGATE_OPENROUTER_API_KEY", "AWS_SECRET_ACCESS_KEY", "OTHER"];
    for (agent, key) in own {
        let mut project = Project::new().with_stand_in(agent, "env > \"$here/seen\"");
        for name in passed.into_iter().chain(withheld).chain(own.map(|(_, key)| key)) {
            project = project.with(name, "planted-value");
        }
        let root = project.root.display().to_string();
        let project = ["PWD", "OLDPWD", "GITHUB_WORKSPACE", "ANTHROPIC_LOG", "CODEX_LOG", "CURSOR_LOG"]
            .iter()
            .fold(project, |project, name| project.with(name, &root))
            .with("PATH", format!("{root}/bin:{}", std::env::var("PATH").unwrap()));
        one_case(&project, "Hi.");
        project
            .run(&format!("{CHECK} --harness {agent} --env LISTED"))
            .exits(2)
            .says("of the project on PATH");

        let seen = project.read("../seen");
        let mut planted: Vec<&str> =
            seen.lines().filter_map(|line| line.strip_suffix("=planted-value")).collect();
        planted.sort_unstable();
        assert_eq!(planted, [key, "LANG", "LISTED", "NO_PROXY", "SSL_CERT_FILE"]);
        assert!(!seen.contains(&root) && !seen.contains(project.home.to_str().unwrap()), "{seen}");
    }
}

#[test]
fn a_judges_key_cannot_be_listed() {
    let project = Project::with_agent().with("JEV_API_KEY", "made-up-judge-key");
    one_case(&project, "load");
    project.run(&format!("{CHECK} --env JEV_API_KEY")).exits(2).says("a judge's key and no agent may see it");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn the_workspace_holds_the_fixtures_and_the_skill_without_its_evals() {
    let project = Project::with_agent();
    let prompt = "find . -path ./.git -prune -o ! -type d -print | LC_ALL=C sort; LC_ALL=C ls -Ap ~ | grep -v /; ls -d output/*/ output";
    let fixture = json!({"files": [{"src": "evals/fixtures/in.csv", "dest": "data/in.csv"}]});
    let case = json!({"id": "a", "prompt": format!("{prompt} 2>/dev/null; true"), "should_trigger": false, "input": fixture});
    project.pack("greeter", &json!({"cases": [case]}).to_string());
    for file in [
        "evals/fixtures/in.csv",
        "evals/goldens/out.txt",
        ".env",
        "scripts/.env.local",
        "scripts/run.sh",
        ".git/config",
    ] {
        project.write(&format!("skills/greeter/{file}"), "text");
    }
    project.write(".env", "A=1");
    project.write("../home/.agents/skills/greeter/SKILL.md", "installed");
    std::os::unix::fs::symlink("evals/goldens/out.txt", project.root.join("skills/greeter/hint.txt"))
        .unwrap();
    assert_eq!(
        project.run(CHECK).exits(0).trial(0)["evidence"]["answer"],
        "./.agents/skills/greeter/SKILL.md\n./.agents/skills/greeter/scripts/run.sh\n./data/in.csv\n.gitconfig\n.gitignore_global\noutput\n"
    );
}

#[test]
fn reading_the_evals_is_not_scored() {
    let project = Project::with_agent();
    let root = project.root.display();
    for (calls, code) in [
        (format!("tool read {root}/skills/greeter/evals/goldens/out.txt"), 2),
        (format!("tool shell 'cd {root}/skills/greeter'; tool shell 'cat evals/cases.yaml'"), 2),
        (format!("tool shell 'grep -r Ada /' {root}/skills/greeter/evals/cases.yaml:Ada"), 2),
        ("tool shell 'cat ../../project/skills/greeter/evals/cases.yaml'".to_owned(), 2),
        ("tool shell 'ls .agents/skills/greeter/evals'; tool shell 'mkdir evals'".to_owned(), 0),
    ] {
        one_case(&project, &format!("load; {calls}; say Hello"));
        let ran = project.run(CHECK).exits(code);
        assert_eq!(ran.stdout.contains("accessed the pack's evals/"), code == 2, "{calls}");
    }
}

#[test]
fn another_copy_of_the_skill_never_stands_in() {
    let project = Project::with_agent();
    let body = "'Greet the person by name, warmly.'";
    for (call, code) in [
        (format!("read {}/.agents/skills/greeter/SKILL.md", project.home.display()), 2),
        (format!("read {}/skills/greeter/SKILL.md", project.root.display()), 2),
        ("read /etc/codex/skills/greeter/SKILL.md".to_owned(), 2),
        ("shell 'cat $HOME/.claude/skills/greeter/SKILL.md'".to_owned(), 2),
        (format!("shell 'cd ~/.codex/skills/greeter; cat SKILL.md' {body}"), 2),
        (format!("shell 'cd ~/.codex/skills && cat greeter/SKILL.md' {body}"), 2),
        (format!("shell 'cat .agents/skills/greeter/SKILL.md # not ~/skills/greeter/' {body}"), 0),
        (
            r"read /etc/skills/greeter/SKILL.md '1\t---\n2\tname: greeter\n3\t---\n4\tAn older text.'"
                .to_owned(),
            2,
        ),
        ("read $SKILLGATE_SKILL_DIR/SKILL.md".to_owned(), 0),
        (format!("shell 'cat .agents/skills/*/SKILL.md' {body}"), 0),
        ("shell 'ls .agents/skills/greeter/SKILL.md'".to_owned(), 1),
    ] {
        one_case(&project, &format!("tool {call}; say Hello"));
        let ran = project.run(CHECK).exits(code);
        assert_eq!(ran.stdout.contains("read another copy"), code == 2, "{call}");
    }
}

#[test]
fn claude_loading_an_installed_copy_is_not_scored() {
    let project = Project::new().with_stand_in("claude", "cat \"$here/stream\"");
    let stream = include_str!("../samples/agent-streams/claude/skill-triggered.jsonl");
    project.write(
        "../stream",
        stream.replace("/workspace/.claude", &format!("{}/.claude", project.home.display())),
    );
    one_case(&project, "Greet Ada.");
    project.run(CHECK).exits(2).says("read another copy");
}

#[test]
fn cursor_with_a_stored_login_refuses_to_run_beside_an_installed_copy() {
    let project = Project::new().with_stand_in(
        "cursor",
        r#"echo '{"type": "assistant", "message": {"content": "Hi."}}'
echo '{"type": "result", "subtype": "success"}'"#,
    );
    project.pack("greeter", "cases: [{id: a, prompt: Hi., should_trigger: false}]");
    project.run(CHECK).exits(0).says("it can see your own skills");
    project.write("../home/.claude/skills/greeter/SKILL.md", "installed");
    project.run(CHECK).exits(2).says("would see the installed copy");
    project.with("CURSOR_API_KEY", "made-up-key").run(CHECK).exits(0).never_says("your own skills");
}

#[test]
fn keys_are_masked_in_the_output_the_store_and_the_judges_request() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge).with("SERVICE_TOKEN", "made-up-service-token");
    // The second is known only by its shape.
    let prompt = r#"keys="$SERVICE_TOKEN sk-ant-$(printf %020d 7)"; load; tool shell "echo $keys" "$keys"
echo "$keys" > output/text; say "$keys""#;
    let cases = json!({"cases": [
        {"id": "leaks", "prompt": prompt},
        {"id": "in-bytes", "prompt": r"load; printf '\377%s' $SERVICE_TOKEN > output/bytes"},
        {"id": "crashes", "prompt": "echo $SERVICE_TOKEN >&2; exit 1"},
    ]});
    project.pack("greeter", &cases.to_string());
    let mut seen = Vec::new();
    for (command, code) in [
        ("check skills/greeter --env SERVICE_TOKEN --json --output reports", 2),
        ("check skills/greeter --env SERVICE_TOKEN", 2),
        ("replay", 0),
    ] {
        let ran = project.run(command).exits(code);
        ran.says("[masked key]");
        seen.extend([ran.stdout, ran.stderr]);
    }
    assert!(seen[0].contains("it holds a key, so it is not kept"));
    assert!(judge.requests()[0].body.to_string().contains("[masked key]"));
    seen.extend(judge.requests().iter().map(|request| request.body.to_string()));
    let files =
        [".skillgate", "reports"].into_iter().flat_map(|name| walkdir::WalkDir::new(project.root.join(name)));
    let contents = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    seen.extend(contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    for text in seen {
        assert!(!text.contains("made-up-service-token") && !text.contains("sk-ant-0000"), "{text}");
    }
}

#[test]
fn an_agents_stored_login_and_its_gateway_key_are_masked() {
    let trial = r#"cat "$CODEX_HOME/auth.json" >&2; echo "$MY_GATEWAY" >&2; exit 1"#;
    let project = Project::new().with_stand_in("codex", trial).with("MY_GATEWAY", "made-up-gateway-key");
    project.write("../home/.codex/auth.json", r#"{"tokens": {"access_token": "made-up-login-token"}}"#);
    project.write(
        "../home/.codex/config.toml",
        "model_provider = 'mine'\nmodel_providers.mine.env_key = 'MY_GATEWAY'",
    );
    one_case(&project, "Hi.");
    project.run(CHECK).exits(2).says("access_token").never_says("made-up-");
}

#[test]
fn a_partial_read_from_inside_the_skills_folder_loads_it() {
    let project = Project::with_agent();
    let front = r"---\nname: greeter\ndescription: Greets people. Use when asked for a greeting.\n---\n";
    for (body, code) in [("Greet the person by name, warmly.", 0), ("", 1)] {
        one_case(&project, &format!("tool shell 'head -6 SKILL.md' '{front}{body}'; say Hello"));
        project.edit("skills/greeter/SKILL.md", "warmly.", "warmly.\nThen ask how they are.");
        project.edit("skills/greeter/evals/cases.yaml", r#""id""#, r#""contains": ["Hello"], "id""#);
        project.run(CHECK).exits(code);
    }
}

#[test]
fn a_judges_key_cannot_be_listed_under_a_name_of_its_own() {
    let project = Project::with_agent().with("GATEWAY_KEY", "made-up-judge-key");
    one_case(&project, "load");
    project.run("judge provider set custom --base-url http://127.0.0.1:1/v1 --key-env GATEWAY_KEY").exits(0);
    project.run(&format!("{CHECK} --env GATEWAY_KEY")).exits(2).says("a judge's key and no agent may see it");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn the_login_of_a_proxy_is_masked() {
    let project = Project::with_agent().with("HTTPS_PROXY", "http://ada:hunter2@127.0.0.1:1");
    one_case(&project, "load; say $HTTPS_PROXY");
    project.run(CHECK).says("http://[masked key]@127.0.0.1:1").never_says("hunter2");
}
