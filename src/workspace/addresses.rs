//! Tells the agent where the trial's services are.

use tokio::process::Command;

use super::Environment;

/// Where one service listens.
#[derive(Debug, Clone)]
pub struct Address {
    /// The variable that holds its URL.
    pub variable: String,
    pub port: u16,
}

impl Address {
    pub const HOST: &str = "127.0.0.1";

    pub fn host_and_port(&self) -> String {
        format!("{}:{}", Address::HOST, self.port)
    }
}

pub fn set_variables(addresses: &[Address], command: &mut Command, environment: &Environment) {
    if addresses.is_empty() {
        return;
    }
    for address in addresses {
        command.env(&address.variable, format!("http://{}", address.host_and_port()));
    }
    // A proxy of the user's would look for the service on its own machine.
    for [name, other] in [["NO_PROXY", "no_proxy"], ["no_proxy", "NO_PROXY"]] {
        match environment.get(name).or(environment.get(other)) {
            None => command.env(name, Address::HOST),
            // `*` means all hosts only if it is the whole value.
            Some("*") => command.env(name, "*"),
            Some(own) => command.env(name, format!("{own},{}", Address::HOST)),
        };
    }
}
