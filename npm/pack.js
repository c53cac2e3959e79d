// Usage: node npm/pack.js TARGET BINARY FOLDER
// Writes two npm packages into FOLDER: one that holds the binary, and the launcher that users install.

const { execSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const NAME = "skillgate-cli";
const root = path.join(__dirname, "..");

/** @typedef {{ os: string, cpu: string, libc?: string }} System */

/** @type {Record<string, System>} */
const SYSTEMS = {
  "x86_64-unknown-linux-gnu": { os: "linux", cpu: "x64", libc: "glibc" },
  "aarch64-unknown-linux-gnu": { os: "linux", cpu: "arm64", libc: "glibc" },
  "x86_64-apple-darwin": { os: "darwin", cpu: "x64" },
  "aarch64-apple-darwin": { os: "darwin", cpu: "arm64" },
  "x86_64-pc-windows-msvc": { os: "win32", cpu: "x64" },
};

/**
 * @param {System} system
 * @returns {string}
 */
function packageName(system) {
  return `${NAME}-${system.os}-${system.cpu}`;
}

/** @returns {{ version: string, description: string, license: string }} */
function crateFacts() {
  const metadata = execSync("cargo metadata --no-deps --format-version 1", { cwd: root, encoding: "utf8" });
  const { version, description, license } = JSON.parse(metadata).packages[0];
  return { version, description, license };
}

/**
 * @param {object} manifest
 * @param {string} program The one file that the package is for.
 * @param {string} programName Its name in the package.
 * @param {string} folder
 * @returns {void}
 */
function pack(manifest, program, programName, folder) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "skillgate-npm-"));
  try {
    fs.writeFileSync(path.join(stage, "package.json"), JSON.stringify(manifest, null, 2));
    fs.copyFileSync(program, path.join(stage, programName));
    fs.chmodSync(path.join(stage, programName), 0o755);
    for (const name of ["LICENSE", "README.md"]) {
      fs.copyFileSync(path.join(root, name), path.join(stage, name));
    }
    const env = { ...process.env, npm_config_pack_destination: path.resolve(folder) };
    execSync("npm pack --loglevel=warn", { cwd: stage, env, stdio: "inherit" });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

const [target, binary, folder] = process.argv.slice(2);
const system = SYSTEMS[target];
if (!system || !folder) {
  throw new Error(`give TARGET BINARY FOLDER, where TARGET is one of ${Object.keys(SYSTEMS).join(", ")}`);
}
fs.mkdirSync(folder, { recursive: true });
const facts = crateFacts();

const binaryManifest = {
  name: packageName(system),
  ...facts,
  os: [system.os],
  cpu: [system.cpu],
  libc: system.libc && [system.libc],
  // Otherwise Yarn keeps the package in an archive, from which nothing can be started.
  preferUnplugged: true,
};
pack(binaryManifest, binary, system.os === "win32" ? "skillgate.exe" : "skillgate", folder);

const launcherManifest = {
  name: NAME,
  ...facts,
  bin: { skillgate: "launcher.js" },
  engines: { node: ">=18" },
  // npm installs only the one that fits the system.
  optionalDependencies: Object.fromEntries(Object.values(SYSTEMS).map((each) => [packageName(each), facts.version])),
};
pack(launcherManifest, path.join(__dirname, "launcher.js"), "launcher.js", folder);
