//! The facts about Cursor's CLI.

use super::{Ability, AgentKey, Description, Harness, LoginProbe, ToolKind};

pub const CURSOR: Description = Description {
    harness: Harness::Cursor,
    title: "Cursor",
    programs: &["cursor-agent", "agent"],
    program_variable: "CURSOR_AGENT_BIN",
    install_command: "curl https://cursor.com/install -fsS | bash",
    tested_package: None,
    keys: &[AgentKey { name: "CURSOR_API_KEY", prefix: None }],
    other_keys: &[],
    reserved_variables: &["CURSOR_*"],
    login_arguments: &["login"],
    // It exits 0 when it is signed out too.
    login_probe: LoginProbe::JsonField {
        arguments: &["status", "--format", "json"],
        field: "isAuthenticated",
    },
    login_hint: None,
    project_skills: ".cursor/skills",
    skill_folders: &[".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills"],
    user_folder: ".cursor",
    user_folder_variables: &[],
    other_user_skills: &[".agents/skills", ".claude/skills", ".codex/skills"],
    tools: &[
        ("shell", ToolKind::Shell),
        ("read", ToolKind::Read),
        ("write", ToolKind::Write),
        ("edit", ToolKind::Write),
        ("delete", ToolKind::Write),
        ("glob", ToolKind::Search),
        ("grep", ToolKind::Search),
        ("ls", ToolKind::Search),
        ("semSearch", ToolKind::Search),
        ("task", ToolKind::Subagent),
    ],
    abilities: &[
        Ability::Conversations,
        Ability::FindsNestedSkills,
        Ability::HidesSkills,
        Ability::McpServers,
    ],
};
