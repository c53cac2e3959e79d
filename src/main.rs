//! The skillgate program.

fn main() -> std::process::ExitCode {
    skillgate::main()
}
