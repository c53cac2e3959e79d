//! The facts about Gemini CLI.

use super::{Ability, AgentKey, Description, Harness, LoginProbe, ToolKind};

pub const GEMINI: Description = Description {
    harness: Harness::Gemini,
    title: "Gemini CLI",
    programs: &["gemini"],
    program_variable: "GEMINI_BIN",
    install_command: "npm install -g @google/gemini-cli",
    tested_package: Some("@google/gemini-cli@0.72.0"),
    keys: &[AgentKey { name: "GEMINI_API_KEY", prefix: None }],
    other_keys: &[],
    // Not all of `GEMINI_*`: a skill that calls Gemini's API on another agent has its own use for those.
    reserved_variables: &["GEMINI_CLI_*", "GEMINI_SANDBOX*", "GEMINI_SYSTEM_MD"],
    // It has no command for that, and asks when it starts.
    login_arguments: &[],
    login_probe: LoginProbe::Files,
    login_hint: Some("put the key in ~/.gemini/.env (a project's .env is not read)"),
    project_skills: ".agents/skills",
    skill_folders: &[".agents/skills", ".gemini/skills"],
    user_folder: ".gemini",
    user_folder_variables: &[("GEMINI_CLI_HOME", ".gemini")],
    other_user_skills: &[".agents/skills"],
    tools: &[
        ("run_shell_command", ToolKind::Shell),
        ("read_file", ToolKind::Read),
        ("write_file", ToolKind::Write),
        ("replace", ToolKind::Write),
        ("glob", ToolKind::Search),
        ("grep_search", ToolKind::Search),
        ("list_directory", ToolKind::Search),
        ("web_fetch", ToolKind::Web),
        ("google_web_search", ToolKind::Web),
        ("activate_skill", ToolKind::Skill),
        ("invoke_agent", ToolKind::Subagent),
    ],
    abilities: &[
        Ability::Conversations,
        Ability::NamesSkillFolder,
        Ability::FixedTools,
        // The links are in the trial's home, and it looks for the user's skills in a folder of its own.
        Ability::ListsLinkedSkillOnce,
        Ability::McpServers,
        Ability::MarksOwnCalls,
    ],
};
