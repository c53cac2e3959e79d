//! Reads `services`, at the top of cases.yaml or on a case. The comments on the fields go into its JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::cases_file::Reader;
use super::{Case, Check, CheckTarget, Script, Service, Surroundings};
use crate::diagnostic::Span;
use crate::settings;
use crate::yaml::Spanned;

const MAX_SERVICES: usize = 16;
const EXAMPLE: &str = "write it like `api: {run: python3 evals/api.py, url_env: API_URL}`";

pub type Services = BTreeMap<Spanned<String>, Written>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Service")]
pub struct Written {
    /// A command line for sh, which runs in a copy of the pack. It must listen on 127.0.0.1, at the port in PORT.
    run: String,
    /// The variable in which the agent gets the URL.
    url_env: Option<Spanned<String>>,
    /// A path, such as /health, that answers with a status of 2xx once the service is ready.
    ready: Option<String>,
    /// The seconds that it may take to start. The default is 30.
    timeout: Option<u64>,
}

impl Reader<'_> {
    pub(super) fn services(&mut self, services: &Services, surroundings: &mut Surroundings) {
        for (number, (name, written)) in services.iter().enumerate() {
            if number == MAX_SERVICES {
                let message = format!("this is over the limit of {MAX_SERVICES} services");
                self.source.error("setting", &name.span, message, "have one program serve several paths");
                return;
            }
            if let Some(service) = self.service(name, written) {
                surroundings.services.insert(name.value.clone(), service);
            }
        }
    }

    fn service(&mut self, name: &Spanned<String>, written: &Written) -> Option<Service> {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            let message = "a service's name may contain only letters, digits, `-` and `_`";
            self.source.error("setting", &name.span, message, EXAMPLE);
            return None;
        }
        let Some(url_env) = &written.url_env else {
            let message = format!("the service `{}` has no `url_env`", name.value);
            self.source.error("setting", &name.span, message, EXAMPLE);
            return None;
        };
        if let Some((error, _)) = settings::own_fault(url_env, Some("")) {
            let fix = "use another name, such as API_URL";
            self.source.error("setting", &url_env.span, format!("`url_env` {error}"), fix);
            return None;
        }
        let service = Script::new(&written.run, written.timeout)
            .and_then(|script| Service::new(script, url_env, written.ready.as_deref(), self.tree));
        if let Err(error) = &service {
            let message = format!("in the service `{}`, {error}", name.value);
            self.source.error("setting", &name.span, message, EXAMPLE);
        }
        service.ok()
    }

    /// Reports errors that depend on both the case's services and the pack's.
    pub(super) fn check_services(&mut self, case: &Case, shared: &Surroundings, span: &Span) {
        let all: BTreeMap<_, _> = shared.services.iter().chain(&case.surroundings.services).collect();
        let mut by_variable = BTreeMap::new();
        for (name, service) in &all {
            if let Some(other) = by_variable.insert(&service.url_env, name) {
                let message = format!("the services `{other}` and `{name}` both set {}", service.url_env);
                self.source.error("setting", span, message, "give each its own `url_env`");
            }
        }
        for target in case.checks.iter().flat_map(Check::leaves).filter_map(Check::target) {
            if let CheckTarget::Service(name) = target
                && !all.contains_key(&name)
            {
                let message = format!("a check reads `service:{name}`, but this case has no such service");
                self.source.error("check", span, message, "fix the name, or add it under `services`");
            }
        }
    }
}
