#!/usr/bin/env node
// Starts the binary that npm installed for this system, and ends as it ends.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

// Node.js ends with 1 after an error, and to skillgate's callers 1 means red.
const NOT_SCORED = 2;
const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(NOT_SCORED);
}

/** @returns {string} */
function findBinary() {
  const name = `skillgate-cli-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${isWindows ? "skillgate.exe" : "skillgate"}`);
  } catch {
    return fail(
      `the package ${name}, which holds skillgate for this system, is not installed\n` +
        "Install skillgate-cli again, without --omit=optional. " +
        "If there is no package for this system, build skillgate with cargo.",
    );
  }
}

process.on("uncaughtException", (error) => fail(`cannot start skillgate: ${error.message}`));

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });

// skillgate needs time to end its agents and store its results, so the launcher waits for it.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"])) {
  process.on(signal, () => {
    // On Windows the console tells the child itself, and `kill` would end it at once.
    if (!isWindows) {
      child.kill(signal);
    }
  });
}

child.on("exit", (code, signal) => {
  process.exit(signal ? 128 + constants.signals[signal] : (code ?? NOT_SCORED));
});
