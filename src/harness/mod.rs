//! What can run the cases, and the plain facts about each agent.
//!
//! Packs and the configuration need these facts, so they are separate from `agent`, which starts the agents.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod list;
mod opencode;
#[cfg(test)]
mod tables;
mod tools;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

pub(crate) use list::with_agents;
pub use tools::ToolKind;

/// The folder for skills that several agents read, below a user's home.
pub const SHARED_SKILLS: &str = ".agents/skills";

macro_rules! define_harness {
    ($($(#[$($attribute:tt)*])* $agent:ident in $module:ident as $description:ident,)*) => {
        $(pub use $module::$description;)*

        /// What runs the cases.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        pub enum Harness {
            #[default]
            Auto,
            $($(#[$($attribute)*])* $agent,)*
            Llm,
            Command,
            Script,
        }

        impl Harness {
            pub fn name(self) -> &'static str {
                match self {
                    Harness::Auto => "auto",
                    $(Harness::$agent => stringify!($module),)*
                    Harness::Llm => "llm",
                    Harness::Command => "command",
                    Harness::Script => "script",
                }
            }

            /// Other code matches on this, so that it needs neither a list of the agents nor a wildcard arm.
            pub fn kind(self) -> HarnessKind {
                match self {
                    Harness::Auto => HarnessKind::Auto,
                    $(Harness::$agent => HarnessKind::Agent(&$description),)*
                    Harness::Llm => HarnessKind::Llm,
                    Harness::Command => HarnessKind::Command,
                    Harness::Script => HarnessKind::Script,
                }
            }
        }
    };
}

with_agents!(define_harness);

impl Harness {
    /// `None` for a harness that is not an agent which the user installs.
    pub fn description(self) -> Option<&'static Description> {
        match self.kind() {
            HarnessKind::Agent(description) => Some(description),
            HarnessKind::Auto | HarnessKind::Llm | HarnessKind::Command | HarnessKind::Script => None,
        }
    }

    /// Whether this is an agent that has the ability.
    pub fn has(self, ability: Ability) -> bool {
        self.description().is_some_and(|agent| agent.abilities.contains(&ability))
    }

    /// Whether it can be given a second turn.
    /// The harness is still `Auto` only in a dry run that found no agent.
    pub fn holds_conversations(self) -> bool {
        match self.kind() {
            HarnessKind::Agent(_) => self.has(Ability::Conversations),
            HarnessKind::Auto | HarnessKind::Llm | HarnessKind::Command => true,
            HarnessKind::Script => false,
        }
    }
}

/// A harness, with all the agents that a user installs as one variant.
#[derive(Debug, Clone, Copy)]
pub enum HarnessKind {
    Auto,
    Agent(&'static Description),
    Llm,
    Command,
    Script,
}

/// Every agent, in the order that `auto` tries them.
pub fn agents() -> impl Iterator<Item = &'static Description> {
    Harness::value_variants().iter().filter_map(|harness| harness.description())
}

/// The agents that have an ability, for a message: "claude or codex".
pub fn names_with(ability: Ability) -> String {
    let able = agents().filter(|agent| agent.harness.has(ability));
    let names: Vec<&str> = able.map(Description::name).collect();
    text::or_list(&names)
}

/// Each folder below a user's home in which some agent finds skills.
pub fn user_skill_folders() -> impl Iterator<Item = String> {
    agents().map(|agent| format!("{}/skills", agent.user_folder)).chain([SHARED_SKILLS.to_owned()])
}

/// The agents that can be the judge.
pub fn judges() -> impl Iterator<Item = &'static Description> {
    agents().filter(|agent| agent.harness.has(Ability::Judge))
}

/// One agent's programs, keys, folders, tools and abilities.
#[derive(Debug)]
pub struct Description {
    pub harness: Harness,
    /// What its makers call it.
    pub title: &'static str,
    /// The names to look for on PATH. The first is the usual one.
    pub programs: &'static [&'static str],
    /// The variable that gives the path of the program.
    pub program_variable: &'static str,
    pub install_command: &'static str,
    /// Its package on npm, at the version that the tests run and the Action installs.
    #[allow(dead_code, reason = "only the generated tables read it")]
    pub tested_package: Option<&'static str>,
    /// The keys that `skillgate keys` offers for it. The first is the usual one.
    pub keys: &'static [AgentKey],
    /// Other keys that give it a model.
    pub other_keys: &'static [&'static str],
    /// The variables that no pack may set, whichever agent runs it. A `*` at the end matches any text.
    /// Those that the adapter passes on are refused in this agent's trials anyway.
    pub reserved_variables: &'static [&'static str],
    /// The arguments that start its own sign-in.
    pub login_arguments: &'static [&'static str],
    pub login_probe: LoginProbe,
    /// Another way to give it a model, for a user who is not signed in.
    pub login_hint: Option<&'static str>,
    /// Where it looks for a project's skills.
    pub project_skills: &'static str,
    /// Every folder of a project in which it finds skills.
    pub skill_folders: &'static [&'static str],
    /// The folder below the user's home that holds its settings and `skills/`.
    pub user_folder: &'static str,
    /// The variables that move that folder, each with the rest of the path. The first that is set wins.
    pub user_folder_variables: &'static [(&'static str, &'static str)],
    /// The other folders below the user's home in which it finds skills.
    pub other_user_skills: &'static [&'static str],
    /// Its own names for its tools.
    pub tools: &'static [(&'static str, ToolKind)],
    pub abilities: &'static [Ability],
}

impl Description {
    pub fn name(&self) -> &'static str {
        self.harness.name()
    }

    /// The variables in which it takes a key.
    pub fn key_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.iter().map(|key| key.name).chain(self.other_keys.iter().copied())
    }

    /// What its tool with exactly this name is for.
    pub fn tool_kind(&self, name: &str) -> Option<ToolKind> {
        self.tools.iter().find(|(own, _)| *own == name).map(|(_, kind)| *kind)
    }
}

#[derive(Debug)]
pub struct AgentKey {
    pub name: &'static str,
    /// How such a key begins, if a key with that prefix works only in this variable.
    pub prefix: Option<&'static str>,
}

/// How to ask an agent whether it is signed in.
#[derive(Debug)]
pub enum LoginProbe {
    /// With these arguments, it exits 0 if it is.
    ExitCode { arguments: &'static [&'static str] },
    /// With these arguments, it prints a JSON object in which this field is true if it is.
    JsonField { arguments: &'static [&'static str], field: &'static str },
    /// It has no command for that. Its adapter's `has_stored_login` looks at its files.
    Files,
}

/// What only some agents do. Code must test for an ability before it relies on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    /// Its tools can be disabled, so that it can be the judge.
    Judge,
    /// It can go on with a session, so a case can have several turns. Its adapter has `next_turn`.
    Conversations,
    /// It says what a trial cost in dollars.
    ReportsCost,
    /// It has a switch for reasoning effort.
    TakesEffort,
    /// After it loads a skill, it says which folder the skill came from.
    NamesSkillFolder,
    /// It finds skills at any depth below a skills folder.
    FindsNestedSkills,
    /// A trial gives it no tools but those in its description.
    FixedTools,
    /// Its sandbox lets commands reach each other on loopback, even with no network.
    SandboxHasLoopback,
    /// Each name in its description is a different tool, so a check for one does not match another.
    DistinctTools,
    /// Images can be attached to its prompt.
    TakesImages,
    /// It can start from a conversation that Claude Code has saved.
    TakesHistory,
    /// It lists a skill once, however many links lead to it.
    ListsLinkedSkillOnce,
    /// Its commands can get the trial's home while it has the user's own.
    SeparateShellHome,
    /// It hides a skill as `paths` and `user-invocable` in the front matter say.
    HidesSkills,
    /// It can be given MCP servers, and so `mocks.mcp`.
    McpServers,
    /// The programs that it starts for itself can be told from its model's commands, and are not mocked.
    MarksOwnCalls,
    /// It loads a plugin's skills, files, hooks and servers.
    Plugins,
    /// It also loads a plugin's agents, commands and programs, fills in its variables, and takes a
    /// skill's own folder as a plugin.
    WholePlugins,
}
