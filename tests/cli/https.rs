//! A judge behind TLS. The sample certificate is for 127.0.0.1 only, so its key protects nothing.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::support::{Judge, Project, tls_provider};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/tls");

/// Passes each connection on to the judge, and gives the address to use in place of the judge's.
fn behind_tls(judge: &Judge, runtime: &Runtime) -> String {
    let certificate = CertificateDer::from_pem_file(format!("{SAMPLES}/server.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(format!("{SAMPLES}/server-key.pem")).unwrap();
    let builder = ServerConfig::builder_with_provider(Arc::new(tls_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = builder.with_single_cert(vec![certificate], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    let address = judge.url.split('/').nth(2).unwrap().to_owned();
    runtime.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let Ok(mut client) = acceptor.accept(client).await else { continue };
            let mut server = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    url
}

#[test]
fn a_judge_is_asked_over_https_only_if_its_certificate_is_trusted() {
    let (judge, runtime) = (Judge::lenient(), Runtime::new().unwrap());
    let url = behind_tls(&judge, &runtime);
    let trusting = |authority: &str| {
        let project = Project::with_agent().judged_by(&judge).with("SKILLGATE_JUDGE_BASE_URL", &url);
        project.pack("greeter", "cases: [{id: one, prompt: load; echo Hello, assertions: [It greets.]}]");
        project.with("SSL_CERT_FILE", format!("{SAMPLES}/{authority}"))
    };

    trusting("other-authority.pem").run("check skills/greeter").exits(2).says("certificate");
    assert!(judge.requests().is_empty());

    trusting("authority.pem").run("check skills/greeter").exits(0);
    assert!(!judge.requests().is_empty());
}
