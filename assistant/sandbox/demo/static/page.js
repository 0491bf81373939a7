// The server renders and escapes everything; this file only swaps regions and posts actions.

const POLL_MS = 300;
const trouble = document.getElementById("trouble");
const shown = new Map();
let latest = 0;

const openThread = () => new URLSearchParams(location.hash.slice(1)).get("thread") ?? "";

function swap(id, html) {
  if (shown.get(id) === html) return;
  shown.set(id, html);
  const region = document.getElementById(id);
  const scroller = region.closest(".channel .scroll, .thread .scroll");
  const following = scroller && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  const focused = region.contains(document.activeElement) && document.activeElement.id;
  region.innerHTML = html;
  if (focused) document.getElementById(focused)?.focus();
  if (following) scroller.scrollTop = scroller.scrollHeight;
}

async function refresh(extra = {}) {
  const mine = ++latest;
  try {
    const reply = await fetch(`/regions?${new URLSearchParams({ thread: openThread(), ...extra })}`);
    const regions = await reply.json();
    if (mine === latest) Object.entries(regions).forEach(([id, html]) => swap(id, html));
  } catch {
    complain("The demo has stopped. Start it again with `assistant demo`.");
  }
}

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

async function post(path, body) {
  const reply = await fetch(path, { method: "POST", body });
  complain(reply.ok ? "" : await reply.text());
  refresh();
  return reply.ok ? reply.json() : null;
}

async function send(form, suggestion) {
  const message = new FormData(form);
  if (suggestion) message.set("text", suggestion);
  if (form.id === "reply") message.set("thread", openThread());
  if (!message.get("text").trim() && !form.elements.file.files.length) return;
  if (!suggestion) form.elements.text.value = "";
  form.elements.file.value = "";
  showFiles(form);
  const said = await post("/say", message);
  if (said) location.hash = `thread=${said.thread}`;
  else if (!suggestion) form.elements.text.value = message.get("text");
}

function showFiles(form) {
  const names = [...form.elements.file.files].map((file) => file.name);
  form.querySelector(".attach span").textContent = names.join(", ") || "Attach";
}

function navigate() {
  const view = location.hash.slice(1).split("=")[0];
  document.body.dataset.view = ["thread", "review", "controls"].includes(view) ? view : "channel";
  if (view === "review") post("/review");
  else refresh();
}

for (const form of document.querySelectorAll(".composer")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(form);
  });
  form.elements.file.addEventListener("change", () => showFiles(form));
  form.elements.text.addEventListener("keydown", (event) => {
    // Enter also ends a syllable in a Korean input method.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send(form);
  });
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-say]")) send(button.form, button.textContent);
  if (button?.matches("[data-post]:not([aria-busy])")) {
    button.setAttribute("aria-busy", "true");
    await post(button.dataset.post).finally(() => button.removeAttribute("aria-busy"));
  }
});

addEventListener("hashchange", navigate);
addEventListener("focus", () => refresh({ returned: "" }));
navigate();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await refresh();
}
