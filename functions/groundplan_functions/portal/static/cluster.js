// A pod's page: [data-follow] follows a log, and #command runs a command.
import { ask, pause, seen } from "./portal.js";

const MOST_CHARACTERS = 2_000_000;
const withoutColours = (text) => text.replace(/\x1b\[[0-9;]*[A-Za-z]/g, "");

async function follow(log) {
  const status = document.getElementById("following");
  const say = (text) => status.textContent !== text && (status.textContent = text);
  const address = new URL(log.dataset.follow, location.href);
  for (let size = 0; ; await seen()) {
    try {
      const page = await ask(address);
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      const text = withoutColours(page.text);
      if (text) log.append(text);
      for (size += text.length; size > MOST_CHARACTERS; log.firstChild.remove()) size -= log.firstChild.length;
      if (atEnd) log.scrollTop = log.scrollHeight;
      say(page.complete ? "ended" : size ? "following" : "nothing written yet");
      if (page.complete) return;
      address.searchParams.set("cursor", page.next);
      if (!page.more) await pause(1.5);
    } catch (error) {
      say(error.message);
      if (error.status < 500 && error.status !== 409 && error.status !== 429) return;
      await pause(8);
    }
  }
}

async function runCommand(event) {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy === "true") return;
  const [ending, output] = ["ending", "output"].map((id) => document.getElementById(id));
  Object.assign(ending, { className: "muted", textContent: "Running…" });
  form.ariaBusy = "true";
  output.hidden = true;
  try {
    const ran = await ask(form.getAttribute("action"), new FormData(form));
    const errors = Object.assign(document.createElement("span"), { className: "stderr", textContent: withoutColours(ran.stderr) });
    output.replaceChildren(withoutColours(ran.stdout), errors);
    output.hidden = !(ran.stdout || ran.stderr);
    const end = ran.exit_code === null ? "It has not ended in time, and may still be running." : `Exit code ${ran.exit_code}.`;
    Object.assign(ending, { className: ran.exit_code === 0 ? "" : "error", textContent: end + (ran.truncated ? " The rest of the output was dropped." : "") });
  } catch (error) {
    Object.assign(ending, { className: "error", textContent: error.message });
  }
  form.ariaBusy = "false";
}

document.getElementById("command")?.addEventListener("submit", runCommand);
document.querySelectorAll("[data-follow]").forEach(follow);
