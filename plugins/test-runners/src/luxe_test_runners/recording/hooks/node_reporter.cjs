// A reporter for `node --test`, which writes one record for each test.
"use strict";
const path = require("node:path");

module.exports = async function* report(events) {
  const tests = [];
  const names = []; // of the tests that are open, by depth
  const files = [];
  for await (const { type, data } of events) {
    if (type === "test:start") {
      names.length = files.length = data.nesting;
      names.push(data.name);
      files.push(data.file);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const failed = type === "test:fail" && error?.failureType !== "subtestsFailed";
    const file = files[0]?.replace(/^file:\/\//, "");
    const isWholeFile = data.nesting === 0 && path.resolve(data.name) === file;
    const skipped = data.skip !== undefined || data.todo !== undefined;
    // A suite is no test: if its hook fails, its tests are reported as cancelled.
    if (data.details?.type === "suite" && !failed) continue;
    const cause = error?.cause ?? error;
    const isGroup = isWholeFile || data.details?.type === "suite";
    tests.push({
      file,
      names: isGroup ? [] : [...names.slice(0, data.nesting), data.name],
      status: skipped ? "skipped" : failed ? "failed" : "passed",
      message: String(cause?.message ?? cause ?? ""),
      trace: String(cause?.stack ?? ""),
    });
  }
  yield JSON.stringify({ tests });
};
