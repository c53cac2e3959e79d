// Pages are made on the server. This fetches their slow parts and follows a run.

const POLL_MS = 600;
const FORM_MS = 500;
const TYPING_MS = 200;

/**
 * Only the server's own markup comes through here, in which all text is escaped already.
 * @param {string} address
 * @returns {Promise<Document>}
 */
async function load(address) {
  const response = await fetch(address);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {Element} place */
function showStopped(place) {
  const alert = document.createElement("p");
  alert.className = "alert open";
  alert.role = "alert";
  alert.textContent = "skillgate has stopped. Start it again with skillgate ui, and open the new link.";
  place.replaceChildren(alert);
}

/** @param {Element} panel */
async function fill(panel) {
  const part = await load(panel.getAttribute("data-load") ?? "");
  // An error comes as a whole page.
  panel.replaceChildren(...(part.querySelector("main") ?? part.body).childNodes);
}

/**
 * Fills a panel from its form's fields, and again whenever one changes.
 * @param {Element} panel
 * @param {HTMLFormElement} form
 */
function fillFromForm(panel, form) {
  let [shown, typing] = ["", 0];
  /** @param {string} query */
  async function refresh(query) {
    const part = await load(`${panel.getAttribute("data-from-form")}?${query}`);
    if (query === shown) panel.replaceChildren(...(part.querySelector("main") ?? part.body).childNodes);
  }
  /** @param {number} delay */
  function changed(delay) {
    const query = String(new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)])));
    if (query === shown) return;
    shown = query;
    const waiting = document.createElement("p");
    waiting.className = "note busy";
    waiting.textContent = "Estimating the cost";
    panel.replaceChildren(waiting);
    clearTimeout(typing);
    typing = setTimeout(() => refresh(query).catch(() => showStopped(panel)), delay);
  }
  form.addEventListener("input", () => changed(FORM_MS));
  // Enter can send a form that has no button yet, which would start a run before its cost is shown.
  form.addEventListener("submit", (event) => {
    if (!panel.querySelector("button")) event.preventDefault();
  });
  // By then the browser has put back what was typed before Back.
  window.addEventListener("pageshow", () => changed(0));
  changed(0);
}

/**
 * Copies some of a form's fields into the query of a link.
 * @param {HTMLAnchorElement} link
 * @param {HTMLFormElement} form
 */
function keepFields(link, form) {
  function update() {
    const [address, fields] = [new URL(link.href), new FormData(form)];
    for (const name of link.dataset.keep?.split(" ") ?? []) {
      if (fields.has(name)) address.searchParams.set(name, String(fields.get(name)));
    }
    link.href = address.href;
  }
  form.addEventListener("change", update);
  link.addEventListener("click", update);
}

/** @param {Element} live */
async function follow(live) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const now = (await load(location.href)).getElementById("live");
    if (!now) return location.replace(location.pathname + location.search);
    live.replaceChildren(...now.childNodes);
  }
}

/**
 * Refreshes a list as the user types or asks for more. The request names the selected rows, so that they stay selected.
 * @param {HTMLInputElement} field
 * @param {Element} list
 */
function search(field, list) {
  let latest = 0;
  /** @param {string} wanted */
  async function refresh(wanted) {
    const address = new URL(wanted, location.href);
    for (const ticked of list.querySelectorAll("input:checked")) {
      address.searchParams.set(ticked.getAttribute("name") ?? "", ticked.getAttribute("value") ?? "");
    }
    const own = ++latest;
    const page = await load(address.href);
    if (own !== latest) return;
    list.replaceChildren(...(page.querySelector("#choices") ?? page.querySelector("main") ?? page.body).childNodes);
    history.replaceState(history.state, "", address);
  }
  let typing = 0;
  field.addEventListener("input", () => {
    const wanted = `${field.dataset.address}q=${encodeURIComponent(field.value)}`;
    clearTimeout(typing);
    typing = setTimeout(() => refresh(wanted).catch(() => showStopped(list)), TYPING_MS);
  });
  // Enter would send the form around the list, which may start a run.
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault();
  });
  list.addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLAnchorElement) || event.target.id !== "more") return;
    event.preventDefault();
    refresh(event.target.href).catch(() => showStopped(list));
  });
}

const [searchField, choices] = [document.getElementById("search"), document.getElementById("choices")];
if (searchField instanceof HTMLInputElement && choices) search(searchField, choices);
for (const panel of document.querySelectorAll("[data-load]")) {
  const start = () => fill(panel).catch(() => showStopped(panel));
  // A collapsed panel is fetched when it is first opened.
  const fold = panel.closest("details:not([open])");
  if (fold) fold.addEventListener("toggle", start, { once: true });
  else start();
}
for (const form of document.forms) {
  for (const panel of form.querySelectorAll("[data-from-form]")) fillFromForm(panel, form);
  for (const link of form.querySelectorAll("a")) if (link.dataset.keep) keepFields(link, form);
}
for (const live of document.querySelectorAll("#live")) follow(live).catch(() => showStopped(live));

// Not `disabled`, which would keep the button's value out of the form.
document.addEventListener("submit", (event) => event.submitter?.classList.add("busy"));
window.addEventListener("pagehide", () => {
  for (const button of document.querySelectorAll("button.busy")) button.classList.remove("busy");
});
