// Answers each line of its input, a simulation as JSON, with one line.
// NODE_PATH names the packages of package-lock.json. They are under the AGPL, so only tests may use them.
const readline = require("node:readline");
const { runSimulation } = require("@cloud-copilot/iam-simulate");

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { overallResult, errors } = await runSimulation(JSON.parse(line), {});
    console.log(JSON.stringify({ decision: overallResult, errors }));
  }
}

main();
