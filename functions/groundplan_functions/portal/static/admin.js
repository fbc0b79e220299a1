// What the forms of administration and repairs use:
//   data-in-place        a form that is sent without leaving the page. No reply repeats a data-secret field,
//                        so this is how such a field keeps its value through a refusal.
//   data-again           a button that is pressed a moment after it has arrived
//   data-upload="NAME"   a file field whose file is uploaded first, its id going into the field NAME
//   data-read="ID"       a file field whose text goes into the field with that id
//   data-narrow="ID"     a search field that hides the other rows of that table
//   data-export          a button that saves every part of that address as one file
import { pause, toast } from "./portal.js";

const MOST_BYTES = 4 * 1024 * 1024;
const headers = () => ({ "x-csrf-token": document.querySelector("meta[name=csrf]").content });

async function post(address, file) {
  const sent = { ...headers(), accept: "application/json", "content-type": "application/octet-stream" };
  const reply = await fetch(address, { method: "POST", body: file, headers: sent });
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.detail);
  return body;
}

async function upload(field) {
  const [file] = field.files;
  if (!file || !field.checkVisibility()) return;
  if (file.size > MOST_BYTES) throw new Error("The portal takes an archive of up to 4 MB. Import a larger one with the CLI, or from git.");
  field.form.elements[field.dataset.upload].value = (await post("/admin/uploads", file)).id;
}

async function send(form, submitter) {
  for (const field of form.querySelectorAll("[data-upload]")) await upload(field);
  const body = new URLSearchParams(new FormData(form, submitter));
  const address = form.getAttribute("action") ?? location.href;
  const reply = await fetch(address, { method: "POST", body, headers: { "x-refresh": "1" } });
  if (reply.redirected) return location.assign(reply.url);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!page.querySelector("[data-in-place], .once")) throw new Error(page.querySelector("main p")?.textContent ?? "That did not work. Try again.");
  // What was left alone is taken from the reply, which after a conflict holds somebody else's change.
  const kept = [...form.querySelectorAll("textarea, [data-secret], [type=file]")].filter((field) => field.value !== field.defaultValue);
  const focused = document.activeElement.id;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  for (const old of kept) {
    const fresh = document.getElementById(old.id);
    if (fresh) Object.assign(fresh, old.files ? { files: old.files } : { value: old.value });
  }
  const news = document.querySelector("[aria-invalid=true]") ?? document.querySelector("main [role=alert], .once button");
  (news ?? document.getElementById(focused))?.focus();
  if (document.querySelector("[data-again]")) {
    await pause(1);
    document.querySelector("[data-again]")?.click();
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  send(form, event.submitter).catch((error) => {
    form.ariaBusy = "false";
    toast(error.message);
  });
}, true);

document.addEventListener("change", async ({ target }) => {
  const [file] = target.matches("[data-read]") ? target.files : [];
  if (!file) return;
  if (file.size > MOST_BYTES / 4) return toast("The portal takes a file of up to 1 MB. Use the CLI for a larger one.");
  try {
    document.getElementById(target.dataset.read).value = (await post("/admin/text", file)).text;
  } catch (error) {
    toast(error.message);
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-narrow]")) return;
  const wanted = target.value.trim().toLowerCase();
  for (const row of document.getElementById(target.dataset.narrow).tBodies[0].rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
});

async function save(button) {
  const address = new URL(button.dataset.export, location.href);
  const parts = [];
  for (let cursor = ""; cursor !== null; ) {
    address.searchParams.set("cursor", cursor);
    const reply = await fetch(address, { headers: { accept: "application/json" } });
    if (!reply.ok) throw new Error((await reply.json()).detail);
    parts.push(await reply.blob());
    cursor = reply.headers.get("x-next");
  }
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(parts)), download: button.dataset.name }).click();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-export]")) return;
  target.disabled = true;
  await save(target).catch((error) => toast(`Nothing was exported. ${error.message}`));
  target.disabled = false;
});
