//! The facts about Codex.

use super::{Ability, AgentKey, Description, Harness, LoginProbe, ToolKind};

pub const CODEX: Description = Description {
    harness: Harness::Codex,
    title: "Codex",
    programs: &["codex"],
    program_variable: "CODEX_BIN",
    install_command: "npm install -g @openai/codex",
    tested_package: Some("@openai/codex@0.177.3"),
    keys: &[AgentKey { name: "CODEX_API_KEY", prefix: None }],
    other_keys: &["CODEX_ACCESS_TOKEN"],
    reserved_variables: &["CODEX_*"],
    login_arguments: &["login"],
    login_probe: LoginProbe::ExitCode { arguments: &["login", "status"] },
    login_hint: None,
    project_skills: ".agents/skills",
    skill_folders: &[".agents/skills", ".codex/skills"],
    user_folder: ".codex",
    user_folder_variables: &[("CODEX_HOME", "")],
    other_user_skills: &[".agents/skills"],
    // Its stream and its model know the same tools by different names.
    tools: &[
        ("command_execution", ToolKind::Shell),
        ("exec_command", ToolKind::Shell),
        ("file_change", ToolKind::Write),
        ("apply_patch", ToolKind::Write),
        ("view_image", ToolKind::Read),
        ("web_search", ToolKind::Web),
        ("spawn_agent", ToolKind::Subagent),
    ],
    abilities: &[
        Ability::Judge,
        Ability::Conversations,
        Ability::TakesEffort,
        Ability::FindsNestedSkills,
        Ability::FixedTools,
        Ability::TakesImages,
        Ability::ListsLinkedSkillOnce,
        Ability::McpServers,
        Ability::MarksOwnCalls,
        Ability::Plugins,
    ],
};
