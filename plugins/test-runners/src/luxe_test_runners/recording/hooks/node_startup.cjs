// Loaded into every Node process of a gate's command. If the process is a test runner, has it list its tests.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.LUXE_NODE_OUTCOMES;
const script = process.argv[1] || "";
const options = process.argv.slice(2);
const has = (pattern) => options.some((option) => pattern.test(option));
const outputOf = (runner) => path.join(folder, `${runner}-${process.pid}.json`);

// The test files that this run is wanted for, or none if it is wanted for all.
function wanted() {
  return JSON.parse(fs.readFileSync(path.join(folder, "wanted.json"), "utf8"));
}

function jest() {
  if (has(/^--(outputFile|output-file|listTests|showConfig|version|help)/)) return;
  process.argv.push("--json", `--outputFile=${outputOf("jest")}`);
  const patterns = wanted().map((file) => file.replace(/[^\w/]/g, "\\$&"));
  if (patterns.length && !has(/^--runTestsByPath/)) process.argv.push("--passWithNoTests=true", ...patterns);
}

function vitest() {
  if (has(/^(--outputFile(=|$|\.json)|--version|--help|list$|bench$)/)) return;
  const usual = has(/^--reporter/) ? [] : ["--reporter=default"];
  process.argv.push(...usual, "--reporter=json", `--outputFile.json=${outputOf("vitest")}`, ...wanted());
}

function mocha() {
  const loaded = require(path.join(fs.realpathSync(script), "../../lib/runner.js"));
  const Runner = loaded.Runner ?? loaded; // a named export from Mocha 12 on
  const { run } = Runner.prototype;
  Runner.prototype.run = function (...parameters) {
    const tests = [];
    const record = (test, status, error) => {
      const [message, trace] = [String(error?.message ?? ""), String(error?.stack ?? "")];
      tests.push({ file: test.file, names: test.titlePath(), status, message, trace });
    };
    this.on("pass", (test) => record(test, "passed"));
    this.on("pending", (test) => record(test, "skipped"));
    this.on("fail", (test, error) => {
      if (test.type !== "hook") return record(test, "failed", error);
      test.parent.eachTest((each) => each.state || record(each, "failed", error));
    });
    this.on("end", () => fs.writeFileSync(outputOf("mocha"), JSON.stringify({ tests })));
    return run.apply(this, parameters);
  };
}

// Node's own runner starts a process for each file.
function nodeTestFile() {
  const files = wanted();
  if (files.length && !files.includes(script)) process.exit(0);
}

const RUNNERS = [
  [/[\\/](\.bin[\\/]jest|jest(-cli)?[\\/]bin[\\/]jest\.js|react-scripts[\\/]scripts[\\/]test\.js)$/, jest],
  [/[\\/](\.bin[\\/]vitest|vitest[\\/]vitest\.mjs)$/, vitest],
  [/[\\/](\.bin[\\/]_?mocha|mocha[\\/]bin[\\/]_?mocha(\.js)?)$/, mocha],
];
const arrange = process.env.NODE_TEST_CONTEXT ? nodeTestFile : RUNNERS.find(([pattern]) => pattern.test(script))?.[1];
if (folder && arrange) {
  delete process.env.LUXE_NODE_OUTCOMES; // a runner that a test starts is not the gate's
  try {
    arrange();
  } catch {
    // A version that is laid out otherwise runs as it would have, and is judged by its exit code.
  }
}
