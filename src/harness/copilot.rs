//! The facts about GitHub Copilot CLI.

use super::{Ability, AgentKey, Description, Harness, LoginProbe, ToolKind};

pub const COPILOT: Description = Description {
    harness: Harness::Copilot,
    title: "Copilot CLI",
    programs: &["copilot"],
    program_variable: "COPILOT_BIN",
    install_command: "npm install -g @github/copilot",
    tested_package: Some("@github/copilot@1.0.102"),
    keys: &[AgentKey { name: "COPILOT_GITHUB_TOKEN", prefix: None }],
    other_keys: &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
    reserved_variables: &["COPILOT_*", "GITHUB_COPILOT_*"],
    login_arguments: &["login"],
    login_probe: LoginProbe::Files,
    project_skills: ".agents/skills",
    skill_folders: &[".github/skills", ".agents/skills", ".claude/skills"],
    user_folder: ".copilot",
    user_folder_variables: &[("COPILOT_HOME", "")],
    other_user_skills: &[".agents/skills"],
    // The model decides whether it has `apply_patch` and `rg`, or `create`, `edit` and `grep`.
    tools: &[
        ("bash", ToolKind::Shell),
        ("powershell", ToolKind::Shell),
        ("view", ToolKind::Read),
        ("create", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("apply_patch", ToolKind::Write),
        ("glob", ToolKind::Search),
        ("grep", ToolKind::Search),
        ("rg", ToolKind::Search),
        ("web_fetch", ToolKind::Web),
        ("web_search", ToolKind::Web),
        ("skill", ToolKind::Skill),
        ("task", ToolKind::Subagent),
    ],
    abilities: &[
        Ability::Judge,
        Ability::Conversations,
        Ability::TakesEffort,
        Ability::FixedTools,
        Ability::TakesImages,
        Ability::ListsLinkedSkillOnce,
        Ability::McpServers,
        Ability::MarksOwnCalls,
        Ability::Plugins,
    ],
};
