//! The facts about OpenCode.

use super::{Ability, AgentKey, Description, Harness, LoginProbe, ToolKind};

pub const OPENCODE: Description = Description {
    harness: Harness::Opencode,
    title: "OpenCode",
    programs: &["opencode"],
    program_variable: "OPENCODE_BIN",
    install_command: "npm install -g opencode-ai",
    tested_package: Some("opencode-ai@1.19.5"),
    // It also takes the key of whichever provider its model is from.
    keys: &[AgentKey { name: "OPENCODE_API_KEY", prefix: None }],
    other_keys: &[],
    reserved_variables: &["OPENCODE_*"],
    login_arguments: &["auth", "login"],
    login_probe: LoginProbe::Files,
    login_hint: Some(
        "add a provider to ~/.config/opencode/opencode.json (a project's opencode.json is not read)",
    ),
    project_skills: ".agents/skills",
    skill_folders: &[".agents/skills", ".claude/skills", ".opencode/skills"],
    user_folder: ".config/opencode",
    user_folder_variables: &[("XDG_CONFIG_HOME", "opencode")],
    other_user_skills: &[".agents/skills", ".claude/skills", ".opencode/skills"],
    tools: &[
        ("bash", ToolKind::Shell),
        ("read", ToolKind::Read),
        ("write", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("apply_patch", ToolKind::Write),
        ("glob", ToolKind::Search),
        ("grep", ToolKind::Search),
        ("webfetch", ToolKind::Web),
        ("websearch", ToolKind::Web),
        ("skill", ToolKind::Skill),
        ("task", ToolKind::Subagent),
    ],
    abilities: &[
        Ability::Conversations,
        Ability::ReportsCost,
        Ability::TakesEffort,
        Ability::NamesSkillFolder,
        Ability::FindsNestedSkills,
        Ability::FixedTools,
        Ability::TakesImages,
        Ability::McpServers,
        Ability::MarksOwnCalls,
    ],
};
