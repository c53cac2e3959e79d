// Pages are made on the server. This fetches their slow parts and follows a run.

const POLL_MS = 600;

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
function sayGone(place) {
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

/** @param {Element} live */
async function follow(live) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const now = (await load(location.href)).getElementById("live");
    if (!now) return location.replace(location.pathname + location.search);
    live.replaceChildren(...now.childNodes);
  }
}

for (const panel of document.querySelectorAll("[data-load]")) fill(panel).catch(() => sayGone(panel));
for (const live of document.querySelectorAll("#live")) follow(live).catch(() => sayGone(live));

// Not `disabled`, which would keep the button's value out of the form.
document.addEventListener("submit", (event) => event.submitter?.classList.add("busy"));
window.addEventListener("pagehide", () => {
  for (const button of document.querySelectorAll("button.busy")) button.classList.remove("busy");
});
